import dev.executioner.Executioner;
import dev.executioner.ExecutionerBuilder;
import dev.executioner.Snippet;
import java.util.ArrayList;
import java.util.List;

/** Each argument is a setting, or code to run in a client with the settings before it. */
public final class Start {
  public static void main(String[] args) throws Exception {
    List<Executioner> clients = new ArrayList<>();
    ExecutionerBuilder builder = Executioner.builder();
    for (String each : args) {
      String value = each.substring(each.indexOf('=') + 1);
      switch (each.split("=", 2)[0]) {
        case "version" -> builder.pythonVersion(value);
        case "conda" -> builder.conda(value);
        case "named" -> builder.condaEnvironment(value);
        case "needs" -> builder.requirements(value);
        case "file" -> builder.requirementsFile(java.nio.file.Path.of(value));
        case "offline" -> builder.offline();
        case "wait" -> System.in.read();
        default -> {
          clients.add(builder.start());
          Snippet code = Snippet.of("import os, sys\ny = str((" + each + "))").outputs("y");
          System.out.println(
              "result: " + clients.get(clients.size() - 1).run(code).get("y").asString());
          builder = Executioner.builder();
        }
      }
    }
    clients.forEach(Executioner::close);
  }
}
