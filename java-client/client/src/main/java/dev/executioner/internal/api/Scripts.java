package dev.executioner.internal.api;

import dev.executioner.Result;
import dev.executioner.Snippet;
import dev.executioner.array.ArraySpec;
import dev.executioner.internal.Errors;
import dev.executioner.internal.proto.Calls.Script;
import dev.executioner.internal.proto.Calls.Variable;
import dev.executioner.internal.proto.Service.Open;
import dev.executioner.internal.rpc.Call;
import dev.executioner.internal.rpc.Outgoing;
import dev.executioner.internal.rpc.Reply;
import dev.executioner.internal.values.Declared;
import dev.executioner.internal.values.FromJava;
import dev.executioner.internal.values.Outputs;
import java.util.LinkedHashMap;
import java.util.Map;

/** Snippets into calls. */
final class Scripts {
  enum Mode {
    RUN,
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
    }
    var outputs = mode == Mode.RUN ? snippet.outputSpecs() : null;
    var options =
        new Call.Options(
            snippet.code(),
            snippet.timeout().orElse(null),
            snippet.listener().orElse(null),
            null,
            outputs);
    return Call.build(
        host.outgoing(isWaitedFor),
        options,
        (request, outgoing) -> {
          Script.Builder script =
              source(snippet)
                  .setEvaluate(mode == Mode.EVALUATE || mode == Mode.KEEP)
                  .setCheckOnly(mode == Mode.CHECK)
                  .putAllEnvironment(isFirst ? Map.of() : environment(snippet.environment()));
          if (mode != Mode.CHECK) {
            snippet
                .inputs()
                .forEach((name, input) -> script.addInputs(variable(name, input, outgoing)));
          }
          if (outputs != null) {
            outputs.forEach(
                (name, spec) ->
                    script
                        .addOutputsBuilder()
                        .setName(FromJava.text(name, "an output's name"))
                        .setSpec(Declared.message(spec.orElse(null))));
          }
          request.setScript(script).setKeepResult(mode == Mode.KEEP);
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

  static Variable variable(String name, Snippet.Input input, Outgoing outgoing) {
    ArraySpec spec = input.spec().orElse(null);
    return Variable.newBuilder()
        .setName(FromJava.text(name, "an input's name"))
        .setValue(outgoing.encode(input.value(), name, spec))
        .setSpec(Declared.message(spec))
        .build();
  }

  /** Asks for an interpreter whose first call is this snippet. */
  static Open.Builder opening(Snippet first, Map<String, String> moreVariables) {
    return Open.newBuilder()
        .putAllEnvironment(environment(first.environment()))
        .putAllEnvironment(environment(moreVariables))
        .setMemoryLimit(first.memoryLimit().orElse(0));
  }

  private static Map<String, String> environment(Map<String, String> variables) {
    Map<String, String> checked = new LinkedHashMap<>();
    variables.forEach(
        (name, value) ->
            checked.put(FromJava.text(name, "a variable's name"), FromJava.text(value, name)));
    return checked;
  }

  static Result result(Reply reply) {
    return new Outputs(reply.outputs(), reply.stdout(), reply.stderr());
  }
}
