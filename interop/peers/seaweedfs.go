package peers

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

const seaweedVersion = "4.18"

// The one bucket of a SeaweedFS, and the made-up credentials that it demands.
const (
	SeaweedBucket    = "asof"
	SeaweedAccessKey = "dummy-access"
	SeaweedSecretKey = "dummy-secret"
)

// SeaweedFS is an S3 server: a master, a volume server, a filer and the gateway, in one process.
type SeaweedFS struct {
	port    int
	daemon  *daemon
	sockets []string // which it makes outside its directory, whatever it is told
}

// StartSeaweedFS starts an empty server with its data in dir. The caller must call Stop.
func StartSeaweedFS(ctx context.Context, dir string) (*SeaweedFS, error) {
	weed, err := seaweedProgram(ctx)
	if err != nil {
		return nil, err
	}
	identities := filepath.Join(dir, "s3.json")
	if err := os.WriteFile(identities, fmt.Appendf(nil,
		`{"identities":[{"name":"test","credentials":[{"accessKey":%q,"secretKey":%q}],"actions":["Admin"]}]}`,
		SeaweedAccessKey, SeaweedSecretKey), 0o600); err != nil {
		return nil, err
	}
	args := []string{
		"-logtostderr", "server", "-dir=" + dir, "-ip=" + loopback, "-ip.bind=" + loopback, "-master.telemetry=false",
		"-master.peers=none", "-master.volumeSizeLimitMB=1024", "-volume.max=32", "-volume.minFreeSpace=0",
		"-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock",
		"-s3", "-s3.config=" + identities, "-s3.iam=false", "-s3.port.iceberg=0",
	}
	services := []string{"s3", "master", "volume", "filer"}
	ports, err := freePorts(2 * len(services))
	if err != nil {
		return nil, err
	}
	s := &SeaweedFS{port: ports[0]}
	for i, service := range services {
		s.sockets = append(s.sockets, fmt.Sprintf("/tmp/seaweedfs-%s-grpc-%d.sock", service, ports[2*i+1]))
		args = append(args, "-"+service+".port="+strconv.Itoa(ports[2*i]), "-"+service+".port.grpc="+strconv.Itoa(ports[2*i+1]))
	}
	cmd := exec.Command(weed, args...)
	// It would take settings and credentials from the user's home and environment.
	cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir, "TMPDIR=" + dir}
	if s.daemon, err = startDaemon(cmd, filepath.Join(dir, "seaweedfs.log")); err != nil {
		return nil, err
	}
	if err := s.daemon.await(ctx, "SeaweedFS to start", s.makeBucket); err != nil {
		s.Stop()
		return nil, err
	}
	return s, nil
}

// makeBucket succeeds once the bucket can take an object.
func (s *SeaweedFS) makeBucket(ctx context.Context) error {
	client := s3.New(s3.Options{
		BaseEndpoint: aws.String(s.Endpoint()), Region: "us-east-1", UsePathStyle: true, Retryer: aws.NopRetryer{},
		Credentials: credentials.NewStaticCredentialsProvider(SeaweedAccessKey, SeaweedSecretKey, ""),
	})
	_, createErr := client.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: aws.String(SeaweedBucket)})
	_, err := client.PutObject(ctx, &s3.PutObjectInput{Bucket: aws.String(SeaweedBucket), Key: aws.String("ready"), Body: strings.NewReader("yes")})
	if err != nil {
		return errors.Join(createErr, err)
	}
	return nil
}

// Endpoint returns the URL of the S3 gateway.
func (s *SeaweedFS) Endpoint() string { return "http://" + address(s.port) }

// Stop ends the server at once.
func (s *SeaweedFS) Stop() {
	s.daemon.stop(syscall.SIGKILL)
	for _, socket := range s.sockets {
		_ = os.Remove(socket) // It may not have come as far as making it.
	}
}

// seaweedProgram returns the path of weed, which the first call installs from
// conda-forge. It is linked statically, so the rest of its environment can go.
func seaweedProgram(ctx context.Context) (string, error) {
	dir, err := Cached("peers/seaweedfs-"+seaweedVersion, func(dir string) error {
		micromamba, err := exec.LookPath("micromamba")
		if err != nil {
			return errors.New("micromamba is missing: run `brew install micromamba`, or put its one binary on the PATH")
		}
		prefix := filepath.Join(dir, "environment")
		if _, err := output(exec.CommandContext(ctx, micromamba, "create", "--yes", "--quiet", "--always-copy", "--prefix", prefix,
			"--override-channels", "--channel", "conda-forge", "seaweedfs="+seaweedVersion)); err != nil {
			return err
		}
		if err := os.Rename(filepath.Join(prefix, "bin", "weed"), filepath.Join(dir, "weed")); err != nil {
			return err
		}
		return os.RemoveAll(prefix)
	})
	return filepath.Join(dir, "weed"), err
}
