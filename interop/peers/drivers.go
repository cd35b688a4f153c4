package peers

import (
	"context"
	"crypto/sha256"
	"embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// drivers holds the pinned versions of the Python and Node drivers, and a program for each.
//
//go:embed drivers
var drivers embed.FS

// A DriverCheck runs a Postgres driver, with its default settings, against the
// server at a HOST:PORT. It fails at the first answer that is not the expected
// one, and prints the name of each part that has passed. With asof set, it also
// checks what only asof has.
type DriverCheck func(ctx context.Context, addr string, asof bool) (string, error)

// CheckPsycopg is the DriverCheck of psycopg 3.
func CheckPsycopg(ctx context.Context, addr string, asof bool) (string, error) {
	python, err := lookPath("python3", "python3-pip", "python")
	if err != nil {
		return "", err
	}
	// Compiled modules fit one version of Python.
	version, err := output(exec.CommandContext(ctx, python, "--version"))
	if err != nil {
		return "", err
	}
	dir, err := installed(ctx, "psycopg", version, []string{"requirements.txt"},
		python, "-m", "pip", "install", "--quiet", "--only-binary=:all:", "--no-deps", "--target=.", "--requirement=requirements.txt")
	if err != nil {
		return "", err
	}
	return interpret(exec.CommandContext(ctx, python, "-", addr, fmt.Sprint(asof)), "check_psycopg.py", "PYTHONPATH="+dir)
}

// CheckNodePostgres is the DriverCheck of node-postgres.
func CheckNodePostgres(ctx context.Context, addr string, asof bool) (string, error) {
	node, err := lookPath("node", "nodejs", "node")
	if err != nil {
		return "", err
	}
	npm, err := lookPath("npm", "npm", "node")
	if err != nil {
		return "", err
	}
	dir, err := installed(ctx, "node-postgres", nil, []string{"package.json", "package-lock.json"}, npm, "ci", "--ignore-scripts", "--no-audit", "--no-fund")
	if err != nil {
		return "", err
	}
	return interpret(exec.CommandContext(ctx, node, "-", addr, fmt.Sprint(asof)), "check_node_postgres.js", "NODE_PATH="+filepath.Join(dir, "node_modules"))
}

// CheckJDBC is the DriverCheck of Postgres's JDBC driver.
func CheckJDBC(ctx context.Context, addr string, asof bool) (string, error) {
	path, err := compiled(ctx, "jdbc.xml", "CheckJDBC.java")
	if err != nil {
		return "", err
	}
	cmd, err := javaCommand(ctx, path, quickStart, "-Duser.timezone=UTC", "CheckJDBC", addr, fmt.Sprint(asof))
	if err != nil {
		return "", err
	}
	printed, err := output(cmd)
	return string(printed), err
}

// installed returns a cached directory in which a command has run beside some of the drivers' files.
func installed(ctx context.Context, name string, variant []byte, files []string, command ...string) (string, error) {
	contents := map[string][]byte{}
	for _, file := range files {
		var err error
		if contents[file], err = drivers.ReadFile("drivers/" + file); err != nil {
			return "", err
		}
		variant = append(variant, contents[file]...)
	}
	return Cached(fmt.Sprintf("peers/%s-%.6x", name, sha256.Sum256(variant)), func(dir string) error {
		for file, content := range contents {
			if err := os.WriteFile(filepath.Join(dir, file), content, 0o644); err != nil {
				return err
			}
		}
		cmd := exec.CommandContext(ctx, command[0], command[1:]...)
		cmd.Dir = dir
		_, err := output(cmd)
		return err
	})
}

// interpret gives cmd one of the drivers' programs as its input.
func interpret(cmd *exec.Cmd, program, variable string) (string, error) {
	text, err := drivers.Open("drivers/" + program)
	if err != nil {
		return "", err
	}
	defer text.Close()
	cmd.Stdin, cmd.Env = text, append(os.Environ(), variable, "TZ=UTC")
	printed, err := output(cmd)
	return string(printed), err
}
