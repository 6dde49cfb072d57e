"""The self-contained jar can share a classpath with any other gRPC, Netty or protobuf."""

import re
import zipfile

from tests.jvm.jdk import JAR, api, builder, java, snippet


def entries():
    with zipfile.ZipFile(JAR) as jar:
        return jar.namelist()


def public_signatures():
    modifiers = java("java.lang.reflect.Modifier")
    visible = modifiers.PUBLIC | modifiers.PROTECTED
    loader = api("Executioner").class_.getClassLoader()
    for entry in entries():
        if not entry.endswith(".class") or {"internal", "shaded"} & set(entry.split("/")):
            continue
        kind = java("java.lang.Class").forName(entry.removesuffix(".class").replace("/", "."), False, loader)
        if kind.getModifiers() & visible:
            parents = [
                each.getTypeName() for each in (kind.getGenericSuperclass(), *kind.getGenericInterfaces()) if each
            ]
            yield f"{kind.toGenericString()} extends {', '.join(map(str, parents))}"
            members = *kind.getDeclaredConstructors(), *kind.getDeclaredMethods(), *kind.getDeclaredFields()
            yield from (str(each.toGenericString()) for each in members if each.getModifiers() & visible)


def test_every_class_is_under_our_own_package():
    classes = [entry for entry in entries() if entry.endswith(".class")]
    assert "dev/executioner/Executioner.class" in classes
    assert [entry for entry in classes if not entry.startswith("dev/executioner/")] == []


def test_every_native_library_has_a_name_of_our_own():
    libraries = [entry for entry in entries() if entry.endswith((".so", ".dll", ".jnilib", ".dylib"))]
    assert libraries
    assert [entry for entry in libraries if "dev_executioner_" not in entry] == []


def test_no_dependency_or_internal_type_is_in_a_public_signature():
    signatures = list(public_signatures())
    assert any("dev.executioner.Executioner.run(dev.executioner.Snippet)" in each for each in signatures)
    assert [each for each in signatures if re.search(r"grpc|netty|protobuf|\.shaded\.|\.internal\.", each)] == []


def test_its_relocated_native_library_loads_and_shares_memory():
    with builder().start() as py, py.allocate(api("array.DType").INT64, 100_000) as array, py.openSession() as session:
        assert py.sharesMemory()
        session.set("kept", array)
        array.buffer().asLongBuffer().put(99_999, 1234)
        assert session.eval(snippet("kept[-1]")).asLong() == 1234
