package dev.executioner.internal.api;

import dev.executioner.Result;
import dev.executioner.Snippet;
import dev.executioner.internal.Entries;
import dev.executioner.internal.Errors;
import dev.executioner.internal.call.Reply;
import dev.executioner.internal.proto.Calls;
import dev.executioner.internal.proto.Calls.Script;
import dev.executioner.internal.proto.Calls.Variable;
import dev.executioner.internal.proto.MapEntries.Entry;
import dev.executioner.internal.proto.Service.Open;
import dev.executioner.internal.rpc.Call;
import dev.executioner.internal.rpc.Plan;
import dev.executioner.internal.values.Declared;
import dev.executioner.internal.values.FromJava;
import dev.executioner.internal.values.Packer;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Snippets into calls. */
final class Scripts {
  enum Mode {
    RUN,
    /** Runs it for no one to see the result. */
    SETUP,
    EVALUATE,
    KEEP,
    CHECK
  }

  private Scripts() {}

  /** With {@code isFirst}, the snippet's environment is its interpreter's, and is left out. */
  static Call call(Host host, Snippet snippet, Mode mode, boolean isFirst, boolean isWaitedFor) {
    if (!isFirst && snippet.memoryLimit().isPresent()) {
      throw Errors.invalid(
          "a session's memory limit is set when it opens; put memoryLimit on the snippet for"
              + " openSession");
    } else if (!isFirst && snippet.concurrency() > 1) {
      throw Errors.invalid(
          "a session's concurrency is set when it opens; put it on the snippet for openSession");
    }
    var outputs = mode == Mode.RUN || mode == Mode.SETUP ? snippet.outputSpecs() : null;
    var options =
        new Plan.Options(
            snippet.code(),
            snippet.timeout().orElse(null),
            snippet.listener().orElse(null),
            null,
            outputs);
    return Call.build(
        host.outgoing(isWaitedFor).timedBy(options.timeout()),
        outgoing -> {
          Script.Builder script =
              source(snippet)
                  .setEvaluate(mode == Mode.EVALUATE || mode == Mode.KEEP)
                  .setCheckOnly(mode == Mode.CHECK)
                  .addAllEnvironment(isFirst ? List.of() : environment(snippet.environment()));
          Call.checkCodeSize(snippet.code(), outgoing);
          if (mode != Mode.CHECK) {
            script.addAllInputs(variables(snippet.inputs()));
            pack(snippet.inputs(), outgoing.values());
          }
          if (outputs != null) {
            outputs.forEach(
                (name, spec) ->
                    script
                        .addOutputsBuilder()
                        .setName(FromJava.text(name, "an output's name"))
                        .setSpec(Declared.message(spec.orElse(null))));
          }
          return new Plan(
              Calls.Call.newBuilder()
                  .setScript(script)
                  .setKeepResult(mode == Mode.KEEP)
                  .setShowsOutput(mode == Mode.RUN),
              options);
        });
  }

  static Script.Builder source(Snippet snippet) {
    Script.Builder script =
        Script.newBuilder()
            .setCode(FromJava.text(snippet.code(), "the snippet's code"))
            .setName(FromJava.text(snippet.name(), "the snippet's name"))
            .setPath(snippet.file().map(Object::toString).orElse(""));
    snippet.classpath().forEach(entry -> script.addClasspath(entry.toString()));
    snippet.jvmOptions().forEach(each -> script.addJvmOptions(FromJava.text(each, "an option")));
    return script;
  }

  /** Their names and declarations. The values go apart, in the same order. */
  static List<Variable> variables(Map<String, Snippet.Input> inputs) {
    List<Variable> variables = new ArrayList<>(inputs.size());
    inputs.forEach(
        (name, input) ->
            variables.add(
                Variable.newBuilder()
                    .setName(FromJava.text(name, "an input's name"))
                    .setSpec(Declared.message(input.spec().orElse(null)))
                    .build()));
    return variables;
  }

  static void pack(Map<String, Snippet.Input> inputs, Packer values) {
    inputs.forEach((name, input) -> values.add(input.value(), name, input.spec().orElse(null)));
  }

  /** Asks for an interpreter whose first call is this snippet. */
  static Open.Builder opening(Snippet first, Map<String, String> moreVariables) {
    return Open.newBuilder()
        .addAllEnvironment(environment(first.environment()))
        .addAllEnvironment(environment(moreVariables))
        .setConcurrency(first.concurrency())
        .setMemoryLimit(first.memoryLimit().orElse(0));
  }

  static List<Entry> environment(Map<String, String> variables) {
    Map<String, String> checked = new LinkedHashMap<>();
    variables.forEach(
        (name, value) ->
            checked.put(FromJava.text(name, "a variable's name"), FromJava.text(value, name)));
    return Entries.ofTexts(checked);
  }

  static Result result(Reply reply) {
    return Result.of(reply.outputs(), reply.stdout(), reply.stderr());
  }
}
