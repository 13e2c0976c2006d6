package clients

import (
	"os"
	"path/filepath"
	"runtime"
)

// kcatVersion is Debian's. It is the one client that the suite cannot install.
const kcatVersion = "1.7.1"

// A program is how to build and start one client. Its commands run in a copy of
// its folder, and name files relative to that, since the copy is moved once built.
type program struct {
	folder string
	tools  []tool
	build  [][]string
	start  []string
	env    []string
	// costly is set where starting a process takes more than waiting for a free one.
	costly bool
}

// A tool is present if its probe succeeds and prints the mark.
type tool struct {
	install string
	probe   []string
	mark    string
}

func goProgram(name, modfile string) program {
	const binary = "./client.exe" // Windows needs the suffix, and the others ignore it
	return program{
		folder: "go",
		tools:  []tool{{install: "Go", probe: []string{"go", "version"}}},
		build:  [][]string{{"go", "build", "-buildvcs=false", "-modfile=" + modfile, "-o", binary, "./" + name}},
		start:  []string{binary},
	}
}

func kcatProgram() program {
	p := goProgram("kcat", "go.mod")
	p.tools = append(p.tools, tool{"kcat " + kcatVersion + " (apt-get install kcat)", []string{"kcat", "-V"}, "Version " + kcatVersion})
	return p
}

func javaProgram(mavenFlags ...string) program {
	return program{
		folder: "java",
		tools: []tool{
			{install: "a JDK, 17 or later (apt-get install default-jdk-headless)", probe: []string{"javac", "--release", "17", "--version"}},
			{install: "Maven (apt-get install maven)", probe: []string{"mvn", "--version"}},
		},
		build: [][]string{append([]string{"mvn", "--batch-mode", "--quiet", "compile", "dependency:copy-dependencies"}, mavenFlags...)},
		start: []string{
			"java", "-Xmx256m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
			"-cp", "target/classes" + string(os.PathListSeparator) + "target/dependency/*", "ottla.Driver",
		},
		costly: true,
	}
}

func pythonProgram(name, requirements string) program {
	python := "venv/bin/python"
	if runtime.GOOS == "windows" {
		python = `venv\Scripts\python.exe`
	}
	return program{
		folder: "python",
		tools:  []tool{{install: "Python 3 with venv (apt-get install python3-venv)", probe: []string{"python3", "-c", "import ensurepip"}}},
		build: [][]string{
			{"python3", "-m", "venv", "venv"},
			{python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "-r", filepath.Join(name, requirements)},
		},
		start: []string{python, filepath.Join(name, "main.py")},
		env:   []string{"PYTHONPATH=driver"},
	}
}

// oldKafkaPythonProgram needs an old Python: the library's copy of six imports
// through a hook that 3.12 removed.
func oldKafkaPythonProgram() program {
	p := pythonProgram("kafka-python", "requirements-old.txt")
	p.tools = append(p.tools, tool{
		install: "Python 3.11 as python3",
		probe:   []string{"python3", "-c", "import sys; sys.exit(sys.version_info >= (3, 12))"},
	})
	return p
}

func nodeProgram(name string) program {
	return program{
		folder: name,
		tools: []tool{
			{install: "Node.js (apt-get install nodejs)", probe: []string{"node", "--version"}},
			{install: "npm (apt-get install npm)", probe: []string{"npm", "--version"}},
		},
		build: [][]string{{"npm", "ci", "--omit=dev", "--ignore-scripts", "--no-audit", "--no-fund"}},
		start: []string{"node", "main.js"},
	}
}
