# Every target sets up what it needs, given make, Python 3.11+, a JDK 17+ and Maven.
PYTHON ?= python3
VERSION := $(shell sed -n 's/^__version__ = "\(.*\)"/\1/p' executioner/__init__.py)
COMMA := ,
VENV := .venv
BIN := $(VENV)/bin
JAR := build/executioner-client.jar
CLASS_ARCHIVE := build/executioner-client.jsa
JAVA := $(if $(JAVA_HOME),"$(JAVA_HOME)/bin/java",java)
JDK_JAR := $(if $(JAVA_HOME),"$(JAVA_HOME)/bin/jar",jar)
JAVADOC := $(if $(JAVA_HOME),"$(JAVA_HOME)/bin/javadoc",javadoc)
MVN := mvn -B -Dstyle.color=never -f java-client/pom.xml
FORMATTER := build/tools/google-java-format-1.28.0-all-deps.jar
JAPICMP := build/tools/japicmp
ADAPTERS_BUILD := $(MVN) -P adapters package dependency:build-classpath -Dmdep.outputFile=target/classpath
JAVA_FILES = $(shell find java-client deploy examples benchmarks tests -name '*.java' -not -path '*/target/*')
JAR_SOURCES := $(shell find proto java-client/pom.xml java-client/core/arrays java-client/core/client -type f \( -name '*.proto' -o -name pom.xml -o -path '*/src/main/*' \)) \
  $(shell find executioner -name '*.py')

# SHORT=1 runs a selection of a slow suite, as CI does.
SELECTION := $(if $(SHORT),-m 'not lengthy')

export EXECUTIONER_PYTHON := $(CURDIR)/$(BIN)/python
# The tests start thousands of Pythons. With this variable set, each would compile the server again.
unexport PYTHONDONTWRITEBYTECODE
# For JVMs that end before the optimising compiler has earned its time.
QUICK := -XX:TieredStopAtLevel=1 -XX:+UseSerialGC
export MAVEN_OPTS ?= $(QUICK)

.PHONY: build install dist demo test test-java test-python test-faults test-sidecar test-adapters test-integrations test-api api \
  test-packages test-windows windows-python windows-java test-arm64 soak fuzz test-examples site bench lint lint-python lint-java \
  format generate clean prerequisites extras

build: $(VENV)/installed $(JAR)

# Into the local Maven repository, with sources and Javadoc. ADAPTERS=1, INTEGRATIONS=1 and GRADLE=1 add those.
install: | prerequisites
	$(MVN) -q -P release,maven-plugin $(if $(ADAPTERS),-P adapters) $(if $(INTEGRATIONS),-P integrations) \
	  $(if $(GRADLE),-P gradle-plugin) -Dmaven.test.skip install

# All that a release publishes, signed and checked, in build/dist. It needs git and gpg. Without a URL it is a rehearsal.
dist: $(VENV)/installed-dist
	$(BIN)/python scripts/dist.py build/dist $(URL)

demo: build $(VENV)/installed-test
	@$(JAVA) -cp $(JAR) examples/digits/Digits.java

# The halves run side by side, so that tests which wait leave no core idle. Each prints when it has ended.
test: build $(VENV)/installed-test
	@$(MAKE) --no-print-directory -j2 --output-sync --keep-going test-java test-python

# Some races show only in optimised code, so ours is optimised. Doing that to the libraries too took a fifth of the time.
OPTIMISE_ONLY_OURS := -XX:+UnlockDiagnosticVMOptions -XX:-DisplayVMOutput -XX:CompilerDirectivesFile=../../optimise-only-ours.json
test-java: $(VENV)/installed-test
	$(MVN) test -Dforks=2 '-Dtest.jvm=$(OPTIMISE_ONLY_OURS)'

# A file's tests stay in one process, so that the servers which they share start once.
test-python: build $(VENV)/installed-test $(CLASS_ARCHIVE)
	$(BIN)/pytest -n3 --dist loadfile --no-loadscope-reorder -m "not adapters" \
	  --ignore tests/api --ignore tests/faults --ignore tests/sidecar --ignore tests/packages

# Also needs a C compiler, nginx and haproxy, and for one test gVisor's runsc.
test-faults: build $(VENV)/installed-test
	@command -v cc >/dev/null || { echo "make test-faults needs a C compiler: install gcc" >&2; exit 1; }
	$(MVN) test -Dgroups=faults -DexcludedGroups= $(if $(SHORT),-Dshort=true)
	EXECUTIONER_PORTABLE=1 $(MVN) test -Dsurefire.failIfNoSpecifiedTests=false '-Dtest=ChannelContractTest,LaneTest#everyday*+whatIs*'
	$(BIN)/pytest tests/faults

# Also needs root, Linux 6.12, podman, buildah, runc, catatonit, debootstrap, iproute2 and docker-compose.
test-sidecar: build $(VENV)/installed-test $(VENV)/installed-sidecar
	tests/sidecar/build-images
	$(BIN)/pytest $(SELECTION) tests/sidecar

# Downloads ND4J, Arrow, PySpark and two versions of Spark. The classes that were compiled for Spark 4 also run on 3.5.
test-adapters: build $(VENV)/installed-test $(VENV)/installed-spark
	$(ADAPTERS_BUILD) -Dgroups=adapters
	$(BIN)/pytest -m adapters tests/docs
ifndef SHORT
	$(MVN) -P adapters package -Dtest=SparkTest -Dsurefire.failIfNoSpecifiedTests=false -pl integrations/spark -am \
	  -Dmaven.main.skip -Dspark.version=3.5.10 -Dspark.scala=2.12
endif

# Downloads Spring Boot, Kafka and Flink. The classes that were compiled for Spring Boot 3.5 also run on 4.
INTEGRATION_TESTS := $(MVN) -P integrations package -Dsurefire.failIfNoSpecifiedTests=false
test-integrations: $(VENV)/installed-test
	$(INTEGRATION_TESTS) '-Dtest=**/observability/*Test,**/spring/*Test,**/kafka/*Test,**/flink/*Test'
ifndef SHORT
	$(INTEGRATION_TESTS) '-Dtest=**/spring/*Test,!SliceTest' -pl integrations/spring -am -Dmaven.main.skip \
	  -Dboot.version=4.2.1 -Dboot.unwanted=none:none '-Dboot.skipped=**/SliceTest.java'
endif

# Fails on a break of anything public. Also needs buf, and downloads the adapters' libraries.
test-api: build $(VENV)/installed-test $(JAPICMP)
	$(ADAPTERS_BUILD) -P integrations -q -DskipTests
	$(BIN)/pytest $(if $(UPDATE_API),,-n2) tests/api

# The same, and adds what is new to the dumps in api/.
api:
	UPDATE_API=1 $(MAKE) test-api

# Also needs root, git, uv, micromamba, podman, runc, unshare, gradle, fish, zsh, python3.11, python3.14, and JDKs 17 and 25.
test-packages: GRADLE := 1
test-packages: INTEGRATIONS := 1
test-packages: install $(VENV)/installed-test
	$(BIN)/pytest $(SELECTION) -n2 --dist loadgroup tests/packages

# These two also need micromamba and uv, and Wine or QEMU as .ci/run installs them.
WINDOWS := build/tools/windows
WINDOWS_PYTEST := CORE=1 $(WINDOWS)/run $(WINDOWS)/python/python.exe -m pytest -q -p no:cacheprovider --timeout 600
WINDOWS_CLASSPATH := dependency:build-classpath -Dnative.platform=windows-x86_64 -Dmdep.outputFile=target/windows-classpath
test-windows: $(JAR) $(WINDOWS)/installed build/tools/junit-platform-console-standalone-6.1.3.jar
	$(MVN) -q test-compile $(WINDOWS_CLASSPATH)
	$(MVN) -q -P adapters -pl integrations/datavec -am package -DskipTests $(WINDOWS_CLASSPATH)
	$(MAKE) -j2 --output-sync windows-python windows-java

# Each half has a core of its own. Wine 8 itself crashes now and then in a long run, so it starts anew after a few files.
# In the fault matrix the ways take turns, since all four would take over an hour here.
IN_PARTS := xargs -n4 timeout 1800 env
ONLY_ON_LINUX := %/test_portable.py %/test_sandbox.py
windows-python:
ifdef SHORT
	$(WINDOWS_PYTEST) tests/jvm/test_programs.py -k "demo or kill-1"
	$(WINDOWS_PYTEST) tests/integration/test_systems.py -k "not lacks"
else
	echo tests/unit tests/jvm/test_programs.py $(filter-out $(ONLY_ON_LINUX),$(wildcard tests/integration/test_*.py)) \
	  | $(IN_PARTS) $(WINDOWS_PYTEST)
	CORE=1 tests/platforms/windows-java core/client --select-class dev.executioner.faults.MatrixTest
endif

windows-java:
ifdef SHORT
	tests/platforms/windows-java core/client --include-classname '.*\.(SharedMemory|DeadlineStack)Test' \
	  --select-package dev.executioner
else
	find java-client/core/client/src/test/java -name '*Test.java' -not -path '*/faults/*' -printf '--select-class=%P\n' \
	  | sed 's/.java$$//; y|/|.|' | sort | $(IN_PARTS) tests/platforms/windows-java core/client
endif
	tests/platforms/windows-java integrations/datavec --select-class dev.executioner.datavec.DataVecTest

ARM64 := build/tools/arm64/python/bin/emulated
test-arm64: build/tools/arm64/installed
	$(ARM64) -m pytest -q -p no:cacheprovider tests/unit/test_ring.py tests/integration/test_channel.py \
	  $(if $(SHORT),-k "test_ring or (in_order and not file) or (in_chunks and not file)", \
	    tests/unit/test_handles.py tests/unit/test_values.py tests/integration/test_shared_memory.py)
	EXECUTIONER_PYTHON="$(CURDIR)/$(ARM64)" $(MVN) test -Dtest.timeout=10m -Dsurefire.failIfNoSpecifiedTests=false \
	  '-Dtest=$(if $(SHORT),LaneTest#noCallIsLost*+whatIsNoMessage*,LaneTest$(COMMA)NestedArraysTest$(COMMA)HintedValuesTest)'

build/tools/%/installed: tests/platforms/install
	tests/platforms/install $* build/tools/$*

build/tools/junit-platform-console-standalone-%.jar: | prerequisites
	mvn -B -q dependency:copy -Dartifact=org.junit.platform:junit-platform-console-standalone:$* -DoutputDirectory=build/tools

# The least numbers of calls, kills and seconds.
SOAK ?= 1000000 1000 0
soak: build
	$(JAVA) -cp $(JAR) tests/faults/Soak.java $(SOAK)

fuzz: export FUZZ_ROUNDS ?= 500000
fuzz: export FUZZ_SEED ?= $(shell date +%j)
fuzz: $(VENV)/installed-test
	@echo "FUZZ_SEED=$$FUZZ_SEED"
	$(MVN) test '-Dtest=FuzzTest,SchedulerSimulationTest,NpyTest#aMutated*' -Dtest.timeout=1h -Dsurefire.failIfNoSpecifiedTests=false
	$(MVN) -P adapters -pl integrations/arrow -am package '-Dtest=ArrowTest#aMutated*' -Dtest.timeout=1h -Dsurefire.failIfNoSpecifiedTests=false
	$(BIN)/pytest --timeout 3600 tests/unit/test_fuzz.py

# These download a model and PyTorch. The plugins run the tests of iris, in test-packages.
test-examples: build $(VENV)/installed-test $(VENV)/installed-examples
	$(BIN)/pytest examples --ignore examples/iris

# The manual as a website, in build/site. A broken link fails it.
site: $(VENV)/installed-docs
	$(MVN) -q -P adapters,integrations -Dmaven.test.skip package \
	  dependency:build-classpath -Dmdep.outputFile=target/classpath
	rm -rf build/javadoc
	$(JAVADOC) -quiet -Xdoclint:all,-missing -d build/javadoc -doctitle Executioner -encoding UTF-8 \
	  -cp "$$(paste -sd: java-client/*/*/target/classpath | paste -sd:):java-client/core/client/target/classes" \
	  $$(find java-client/core java-client/integrations -path '*/src/main/java/*.java' -not -path '*/internal/*')
	$(BIN)/mkdocs build

bench: $(JAR)
	$(MVN) -q -P adapters,integrations -pl integrations/spark,integrations/flink -am -Dmaven.test.skip package
	@$(MAKE) --no-print-directory -C benchmarks

lint: lint-python lint-java

# Also needs buf and actionlint.
lint-python: $(VENV)/installed-lint
	@command -v buf >/dev/null || { echo "make lint needs buf: install it from conda-forge or buf.build" >&2; exit 1; }
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy
	$(BIN)/mypy --platform win32 executioner/system/windows/*.py
	$(BIN)/mypy --platform darwin executioner/system/macos.py
	$(BIN)/lint-imports
	actionlint
	buf lint proto
	buf format --diff --exit-code proto
	rm -rf build/protos && mkdir -p build/protos && scripts/generate-python-protos "$(CURDIR)/build/protos"
	diff -r -x __init__.py -x __pycache__ build/protos/executioner/v1 executioner/v1
	$(BIN)/python scripts/settings_page.py | diff docs/reference/settings.md -

lint-java: $(FORMATTER)
	@$(JAVA) $(QUICK) -jar $(FORMATTER) --dry-run --set-exit-if-changed $(JAVA_FILES)
	$(MVN) -q -P lint,adapters,integrations,maven-plugin,gradle-plugin test-compile

format: $(VENV)/installed-lint $(FORMATTER)
	$(BIN)/ruff check --quiet --select I --fix .
	$(BIN)/ruff format --quiet .
	@$(JAVA) -jar $(FORMATTER) --replace $(JAVA_FILES)

generate: $(VENV)/installed
	scripts/generate-python-protos
	$(BIN)/python scripts/settings_page.py > build/settings.md && mv build/settings.md docs/reference/settings.md

clean:
	rm -rf $(VENV) build java-client/target java-client/*/*/target

prerequisites:
	@scripts/check-prerequisites "$(PYTHON)"

# What the other targets install when they first need it.
extras: $(VENV)/installed
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[test,spark,docs,dist,sidecar,examples]'
	@touch $(addprefix $(VENV)/installed-,test spark docs dist sidecar examples)

$(VENV)/installed: pyproject.toml | prerequisites
	"$(PYTHON)" -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[mcp]'
	@touch $@

$(VENV)/installed-%: $(VENV)/installed
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[$*]'
	@touch $@

$(JAR): $(JAR_SOURCES) | prerequisites
	$(MVN) -q -Dmaven.test.skip package
	@mkdir -p build
	cp java-client/core/client/target/executioner-client-$(VERSION).jar $@.new
	$(JDK_JAR) --update --file $@.new -C java-client/core/arrays/target/classes dev
	mv $@.new $@

# The classes that a short program loads. The tests start dozens of JVMs, and this saves each a third of its time.
$(CLASS_ARCHIVE): $(JAR) | $(VENV)/installed
	rm -f $@
	$(JAVA) -XX:TieredStopAtLevel=1 -XX:ArchiveClassesAtExit=$@ -cp "$(CURDIR)/$(JAR)" tests/jvm/Fingerprint.java >/dev/null

$(FORMATTER): | prerequisites
	mvn -B -q dependency:copy -Dartifact=com.google.googlejavaformat:google-java-format:1.28.0:jar:all-deps \
	  -DoutputDirectory=build/tools

$(JAPICMP): tests/api/pom.xml | prerequisites
	rm -rf $@
	mvn -B -q -f $< org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies "-DoutputDirectory=$(CURDIR)/$@"
