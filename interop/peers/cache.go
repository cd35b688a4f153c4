// Package peers fetches and runs the real systems that asof is tested and
// measured against: Apache Kafka, Postgres, Debezium, SeaweedFS, Flink and Kafka Streams.
//
// Every listener is on loopback, on a free port. Jars come from Maven and are
// kept in the cache directory. Java, Maven and Postgres must be installed; a
// missing one is an error that says how to get it.
package peers

import (
	"bytes"
	"context"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// sources holds a pom file for each Java peer, and the programs that drive them.
//
//go:embed java
var sources embed.FS

// CacheDir returns the directory for downloads and generated data:
// ASOF_PEER_CACHE, or else .cache at the root of the module.
func CacheDir() (string, error) {
	if dir := os.Getenv("ASOF_PEER_CACHE"); dir != "" {
		return filepath.Abs(dir)
	}
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return filepath.Join(dir, ".cache"), nil
		}
		if dir == filepath.Dir(dir) {
			return "", errors.New("not inside the asof source tree: set ASOF_PEER_CACHE to a directory")
		}
		dir = filepath.Dir(dir)
	}
}

// Cached returns the cache's directory of the given name. If there is none it
// calls fill on an empty one, which gets the name only once fill has succeeded,
// so an interrupted or concurrent call never leaves half an entry.
func Cached(name string, fill func(dir string) error) (string, error) {
	root, err := CacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(root, name)
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return "", err
	}
	partial, err := os.MkdirTemp(filepath.Dir(dir), ".partial-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(partial)
	if err := fill(partial); err != nil {
		return "", err
	}
	if err := os.Rename(partial, dir); err != nil && !errors.Is(err, os.ErrExist) {
		return "", err
	}
	return dir, nil
}

// fromSource is Cached for what is made from one embedded file. The entry is
// named for the file's content. build is given the path of a copy of the file.
func fromSource(file string, build func(source, dir string) error) (string, error) {
	text, err := sources.ReadFile("java/" + file)
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256(text)
	stem := file[:len(file)-len(filepath.Ext(file))]
	return Cached(fmt.Sprintf("peers/%s-%x", stem, sum[:6]), func(dir string) error {
		source := filepath.Join(dir, file)
		if err := os.WriteFile(source, text, 0o644); err != nil {
			return err
		}
		return build(source, dir)
	})
}

// jars returns a directory whose subdirectory lib holds the jars of a pom file.
func jars(ctx context.Context, pom string) (string, error) {
	return fromSource(pom, func(source, dir string) error {
		mvn, err := lookPath("mvn", "maven", "maven")
		if err != nil {
			return err
		}
		_, err = output(exec.CommandContext(ctx, mvn, "--batch-mode", "--quiet", "--file", source,
			"org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies",
			"-DincludeScope=runtime", "-DoutputDirectory="+filepath.Join(dir, "lib")))
		return err
	})
}

// classPath returns the Java class path for a pom file's jars.
func classPath(ctx context.Context, pom string) (string, error) {
	dir, err := jars(ctx, pom)
	return filepath.Join(dir, "lib", "*"), err
}

// compiled returns a class path of a pom file's jars and one of our programs.
func compiled(ctx context.Context, pom, program string) (string, error) {
	libs, err := classPath(ctx, pom)
	if err != nil {
		return "", err
	}
	classes, err := fromSource(program, func(source, dir string) error {
		javac, err := jdkTool("javac")
		if err != nil {
			return err
		}
		_, err = output(exec.CommandContext(ctx, javac, "--release", "17", "-proc:none", "-cp", libs, "-d", dir, source))
		return err
	})
	return classes + string(os.PathListSeparator) + libs, err
}

// jdkTool finds a program of the JDK, in JAVA_HOME if that is set.
func jdkTool(name string) (string, error) {
	if home := os.Getenv("JAVA_HOME"); home != "" {
		name = filepath.Join(home, "bin", name)
	}
	return lookPath(name, "default-jdk-headless", "openjdk@17")
}

// lookPath finds a program, or names the packages that hold it.
func lookPath(name, debian, homebrew string) (string, error) {
	path, err := exec.LookPath(name)
	if err != nil {
		return "", fmt.Errorf("%s is missing: run `apt-get install %s` or `brew install %s`", name, debian, homebrew)
	}
	return path, nil
}

// output runs cmd and returns its standard output. An error holds all it printed.
func output(cmd *exec.Cmd) ([]byte, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s%s", filepath.Base(cmd.Path), err, stdout, stderr.Bytes())
	}
	return stdout, nil
}
