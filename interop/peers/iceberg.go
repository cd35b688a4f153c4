package peers

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
)

const pyicebergVersion = "0.12.0"

//go:embed python/drive_pyiceberg.py
var drivePyiceberg string

// Driver is a program that answers one request at a time.
type Driver struct {
	cmd      *exec.Cmd
	requests io.WriteCloser
	answers  *json.Decoder
	log      string
}

// StartPyiceberg starts a Python in dir that runs the code it is asked, and answers with
// the list that the code leaves in "out". The first call installs pyiceberg. The caller must call Stop.
func StartPyiceberg(ctx context.Context, dir string) (*Driver, error) {
	python, err := lookPath("python3", "python3-pip", "python")
	if err != nil {
		return nil, err
	}
	// This sees through a version manager's wrapper, and names what the packages are built for.
	about, err := output(exec.CommandContext(ctx, python, "-c",
		"import json, sys; print(json.dumps([sys.executable, sys.implementation.cache_tag]))"))
	var found [2]string
	if err := errors.Join(err, json.Unmarshal(about, &found)); err != nil {
		return nil, err
	}
	packages, err := Cached("peers/pyiceberg-"+pyicebergVersion+"-"+found[1], func(dir string) error {
		_, err := output(exec.CommandContext(ctx, found[0], "-m", "pip", "install", "--quiet", "--no-compile", "--target", dir,
			"pyiceberg[pyarrow,pyiceberg-core,sql-sqlite]=="+pyicebergVersion))
		return err
	})
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, found[0], "-S", "-c", drivePyiceberg)
	// It must find no settings or credentials, and reach no S3 server but one that it is given.
	cmd.Env = []string{"HOME=" + dir, "PYTHONPATH=" + packages, "AWS_EC2_METADATA_DISABLED=true", "AWS_ENDPOINT_URL=none://" + loopback}
	return startDriver(cmd, dir, "pyiceberg.log")
}

// StartJavaIceberg starts Apache Iceberg for Java in dir. DriveIceberg.java has
// the requests. The caller must call Stop.
func StartJavaIceberg(ctx context.Context, dir string) (*Driver, error) {
	path, err := compiled(ctx, "iceberg.xml", "DriveIceberg.java")
	if err != nil {
		return nil, err
	}
	cmd, err := javaCommand(ctx, path, quickStart, "DriveIceberg")
	if err != nil {
		return nil, err
	}
	return startDriver(cmd, dir, "iceberg.log")
}

func startDriver(cmd *exec.Cmd, dir, log string) (*Driver, error) {
	d := &Driver{cmd: cmd, log: filepath.Join(dir, log)}
	stderr, err := os.Create(d.log)
	if err != nil {
		return nil, err
	}
	defer stderr.Close()
	cmd.Dir, cmd.Stderr = dir, stderr
	if d.requests, err = cmd.StdinPipe(); err != nil {
		return nil, err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	d.answers = json.NewDecoder(stdout)
	return d, cmd.Start()
}

// Ask sends a request and waits for its answer.
func (d *Driver) Ask(request string) ([]string, error) {
	var answer struct {
		Out   []string
		Error string
	}
	if err := errors.Join(json.NewEncoder(d.requests).Encode(request), d.answers.Decode(&answer)); err != nil {
		log, _ := os.ReadFile(d.log) // It only adds to the error.
		return nil, fmt.Errorf("%w\n%s", err, log)
	}
	if answer.Error != "" {
		return nil, errors.New(answer.Error)
	}
	return answer.Out, nil
}

// Stop ends the program at once.
func (d *Driver) Stop() {
	_ = d.cmd.Process.Kill() // It may have ended.
	_ = d.cmd.Wait()
}
