package storage

import (
	"cmp"
	"context"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"

	"github.com/asofdb/asof/sql/sqlerr"
)

// S3Options says how to reach S3. A location's query overrides it, and what
// neither gives comes from the AWS environment variables and files.
type S3Options struct {
	Endpoint  string // a URL, or a host for HTTPS
	Region    string
	AccessKey string
	SecretKey string
	PathStyle bool // puts the bucket in the path, not in the host name
}

// defaultRegion is what servers that have no regions expect.
const defaultRegion = "us-east-1"

// with returns o as changed by a location's query, and checks the result.
func (o S3Options) with(query string) (S3Options, error) {
	values, err := url.ParseQuery(strings.TrimPrefix(query, "?"))
	if err != nil {
		return o, badLocation("the query of an S3 location must have the form name=value&name=value")
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		switch value := values.Get(name); name {
		case "endpoint":
			o.Endpoint = cmp.Or(value, o.Endpoint)
		case "region":
			o.Region = cmp.Or(value, o.Region)
		case "use_path_style", "s3ForcePathStyle":
			if o.PathStyle, err = strconv.ParseBool(value); err != nil {
				return o, sqlerr.New(sqlerr.InvalidParameterValue, "%s in an S3 location must be true or false", name)
			}
		default:
			return o, sqlerr.New(sqlerr.InvalidParameterValue, "an S3 location has no parameter %q", name).
				Suggest(name, []string{"endpoint", "region", "use_path_style"})
		}
	}
	if (o.AccessKey == "") != (o.SecretKey == "") {
		return o, sqlerr.New(sqlerr.InvalidParameterValue, "s3.access-key and s3.secret-key must be set together")
	}
	if o.Endpoint == "" {
		return o, nil
	}
	if !strings.Contains(o.Endpoint, "://") {
		o.Endpoint = "https://" + o.Endpoint
	}
	u, err := url.Parse(o.Endpoint)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || strings.ContainsAny(o.Endpoint, "@?#") {
		return o, sqlerr.New(sqlerr.InvalidParameterValue, "s3.endpoint must be an HTTP or HTTPS URL with no user or query").
			Hint("An example is http://localhost:8333.")
	}
	return o, nil
}

// client reads the AWS environment and files. The client tries each request
// once: only its caller knows what a second answer means.
func (o S3Options) client() (*s3.Client, error) {
	load, err := o.confinement()
	if err != nil {
		return nil, err
	}
	load = append(load, config.WithRegion(o.Region), config.WithLogger(logging.Nop{}))
	if o.AccessKey != "" {
		load = append(load, config.WithCredentialsProvider(credentials.NewStaticCredentialsProvider(o.AccessKey, o.SecretKey, "")))
	}
	cfg, err := config.LoadDefaultConfig(context.Background(), load...)
	if err != nil {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "could not read the AWS configuration: %s", err.Error())
	}
	return s3.NewFromConfig(cfg, func(c *s3.Options) {
		if o.Endpoint != "" {
			c.BaseEndpoint = &o.Endpoint
		}
		c.Region = cmp.Or(c.Region, defaultRegion)
		c.UsePathStyle = o.PathStyle
		c.Credentials = &credentialSource{provider: cfg.Credentials}
		c.Retryer, c.RetryMaxAttempts = aws.NopRetryer{}, 0
		// Many servers lack the SDK's checksums, and checkpoint files carry their own.
		c.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		c.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
	}), nil
}

// credentialSource tells having no credentials, which is the user's to mend,
// from failing to renew them, which is an outage.
type credentialSource struct {
	provider aws.CredentialsProvider
	worked   atomic.Bool
}

func (c *credentialSource) Retrieve(ctx context.Context) (aws.Credentials, error) {
	found, err := c.provider.Retrieve(ctx)
	switch {
	case err == nil:
		c.worked.Store(true)
		return found, nil
	case c.worked.Load():
		return found, sqlerr.New(sqlerr.ConnectionFailure, "could not renew the credentials for S3: %s", err.Error())
	}
	return found, sqlerr.New(sqlerr.InsufficientPrivilege,
		"there are no credentials for S3 in s3.access-key and s3.secret-key, or in the AWS environment: %s", err.Error())
}
