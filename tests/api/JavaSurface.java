import static java.util.stream.Collectors.joining;

import com.sun.source.util.JavacTask;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.stream.Stream;
import javax.lang.model.element.Element;
import javax.lang.model.element.ElementKind;
import javax.lang.model.element.ExecutableElement;
import javax.lang.model.element.Modifier;
import javax.lang.model.element.Parameterizable;
import javax.lang.model.element.TypeElement;
import javax.lang.model.element.VariableElement;
import javax.lang.model.type.DeclaredType;
import javax.lang.model.type.TypeMirror;
import javax.lang.model.util.Elements;
import javax.tools.ToolProvider;

/**
 * Prints what is public in a folder of classes as Java without bodies, which people can read and
 * javac can compile for japicmp. Takes that folder, and a classpath that includes it.
 */
final class JavaSurface {
  private final Elements elements;

  private JavaSurface(Elements elements) {
    this.elements = elements;
  }

  public static void main(String[] args) throws IOException {
    var compiler = ToolProvider.getSystemJavaCompiler();
    var task =
        (JavacTask)
            compiler.getTask(null, null, null, List.of("-proc:none", "-cp", args[1]), null, null);
    JavaSurface surface = new JavaSurface(task.getElements());
    Path root = Path.of(args[0]);
    try (Stream<Path> files = Files.walk(root)) {
      files
          .map(file -> root.relativize(file).toString())
          .filter(name -> name.matches("[\\w/]+\\.class") && !name.contains("/internal/"))
          .sorted()
          .map(
              name -> surface.elements.getTypeElement(name.replace(".class", "").replace('/', '.')))
          .filter(JavaSurface::isVisible)
          .forEach(type -> System.out.println(surface.file(type)));
    }
  }

  private String file(TypeElement type) {
    String home = elements.getPackageOf(type).toString();
    String text = type(type).replaceAll("(java\\.lang|" + home + ")\\.(?=[A-Z])", "");
    return "// " + type + "\npackage " + home + ";\n" + text;
  }

  private String type(TypeElement type) {
    ElementKind kind = type.getKind();
    List<Element> members = new ArrayList<>(type.getEnclosedElements());
    List<TypeMirror> interfaces = new ArrayList<>(type.getInterfaces());
    boolean isAnnotation = kind == ElementKind.ANNOTATION_TYPE;
    interfaces.removeIf(implied -> isAnnotation);
    TypeMirror parent = type.getSuperclass();
    // What a hidden superclass offers counts as the class's own.
    while (parent instanceof DeclaredType declared && !isVisible(declared.asElement())) {
      TypeElement hidden = (TypeElement) declared.asElement();
      hidden.getEnclosedElements().stream()
          .filter(each -> each.getKind() == ElementKind.METHOD)
          .forEach(members::add);
      interfaces.addAll(hidden.getInterfaces());
      parent = hidden.getSuperclass();
    }
    members.removeIf(each -> !isVisible(each) || isImplied(type, each));

    StringBuilder body = new StringBuilder();
    if (kind == ElementKind.ENUM) {
      body.append(
              list(
                  "",
                  members.stream().filter(each -> each.getKind() == ElementKind.ENUM_CONSTANT),
                  ""))
          .append(";\n");
    } else if (kind == ElementKind.CLASS
        && members.stream()
            .noneMatch(each -> each.toString().equals(type.getSimpleName() + "()"))) {
      body.append(type.getSimpleName()).append("() {}\n");
    }
    members.stream()
        .filter(each -> each.getKind() != ElementKind.ENUM_CONSTANT)
        .map(this::member)
        .sorted()
        .forEach(body::append);
    boolean hasParent = kind == ElementKind.CLASS && !parent.toString().equals("java.lang.Object");
    return (kind == ElementKind.CLASS ? modifiers(type) : "public ")
        + (isAnnotation ? "@interface" : kind.name().toLowerCase(Locale.ROOT))
        + " "
        + type.getSimpleName()
        + variables(type)
        + (kind == ElementKind.RECORD
            ? "("
                + list(
                    "",
                    type.getRecordComponents().stream().map(each -> each.asType() + " " + each),
                    "")
                + ")"
            : "")
        + (hasParent ? " extends " + parent : "")
        + list(kind.isInterface() ? " extends " : " implements ", interfaces.stream(), "")
        + list(" permits ", type.getPermittedSubclasses().stream(), "")
        + " {\n"
        + body.toString().indent(2)
        + "}\n";
  }

  private String member(Element member) {
    if (member instanceof TypeElement type) {
      return type(type);
    } else if (member instanceof VariableElement field) {
      Object constant = field.getConstantValue();
      String value = constant == null ? "null" : elements.getConstantExpression(constant);
      return modifiers(field) + field.asType() + " " + field + " = " + value + ";\n";
    }
    ExecutableElement method = (ExecutableElement) member;
    List<String> parameters = new ArrayList<>();
    for (VariableElement each : method.getParameters()) {
      boolean varies = method.isVarArgs() && parameters.size() == method.getParameters().size() - 1;
      String type = each.asType().toString().replaceFirst("\\.\\.\\.$", "[]");
      parameters.add(
          (varies ? type.replaceFirst("\\[]$", "...") : type)
              + " "
              + (char) ('a' + parameters.size()));
    }
    return modifiers(method)
        + (variables(method) + " ").stripLeading()
        + (method.getKind() == ElementKind.CONSTRUCTOR
            ? method.getEnclosingElement().getSimpleName()
            : method.getReturnType() + " " + method.getSimpleName())
        + "("
        + String.join(", ", parameters)
        + ")"
        + (method.getDefaultValue() == null ? "" : " default " + method.getDefaultValue())
        + list(" throws ", method.getThrownTypes().stream(), "")
        + (method.getModifiers().contains(Modifier.ABSTRACT) ? ";\n" : " { throw null; }\n");
  }

  /** Whether javac gives every such enum or record this member. */
  private static boolean isImplied(TypeElement type, Element member) {
    List<String> implied = new ArrayList<>();
    if (type.getKind() == ElementKind.ENUM) {
      implied.addAll(List.of("values()", "valueOf(java.lang.String)"));
    } else if (type.getKind() == ElementKind.RECORD) {
      implied.addAll(List.of("toString()", "hashCode()", "equals(java.lang.Object)"));
      type.getRecordComponents().forEach(each -> implied.add(each + "()"));
      implied.add(
          type.getRecordComponents().stream()
              .map(each -> each.asType().toString())
              .collect(joining(",", type.getSimpleName() + "(", ")")));
    }
    return member.getKind() == ElementKind.RECORD_COMPONENT || implied.contains(member.toString());
  }

  private static boolean isVisible(Element element) {
    return !Collections.disjoint(
        element.getModifiers(), Set.of(Modifier.PUBLIC, Modifier.PROTECTED));
  }

  private static String modifiers(Element element) {
    return element.getModifiers().stream().map(each -> each + " ").collect(joining());
  }

  private static String variables(Parameterizable element) {
    return list(
        "<",
        element.getTypeParameters().stream()
            .map(
                each ->
                    each
                        + (" extends "
                                + each.getBounds().stream()
                                    .map(Object::toString)
                                    .collect(joining(" & ")))
                            .replace(" extends java.lang.Object", "")),
        ">");
  }

  /** Empty, without its ends, if there are no items. */
  private static String list(String start, Stream<?> items, String end) {
    String text = items.map(Object::toString).collect(joining(", "));
    return text.isEmpty() ? "" : start + text + end;
  }
}
