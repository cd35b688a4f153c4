package storage

import (
	"net/netip"
	"net/url"
	"os"
	"testing"

	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"

	"github.com/asofdb/asof/sql/sqlerr"
)

// confinement keeps a test binary, of whatever package, to its own servers.
// Left alone, the SDK fills in what a test forgot with Amazon's endpoint and the
// machine's credentials, which it may fetch from the instance metadata address.
func (o S3Options) confinement() ([]func(*config.LoadOptions) error, error) {
	if !testing.Testing() {
		return nil, nil
	}
	var host netip.Addr
	if u, err := url.Parse(o.Endpoint); err == nil {
		host, _ = netip.ParseAddr(u.Hostname()) // What is not an address is not loopback.
	}
	if !host.IsLoopback() {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "in a test, s3.endpoint must be a loopback address")
	}
	load := []func(*config.LoadOptions) error{
		config.WithEC2IMDSClientEnableState(imds.ClientDisabled),
		config.WithSharedConfigFiles([]string{}), config.WithSharedCredentialsFiles([]string{}),
	}
	if o.AccessKey == "" && (os.Getenv("AWS_ACCESS_KEY_ID") == "" || os.Getenv("AWS_SECRET_ACCESS_KEY") == "") {
		load = append(load, config.WithCredentialsProvider(credentials.StaticCredentialsProvider{}))
	}
	return load, nil
}
