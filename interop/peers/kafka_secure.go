package peers

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
)

// The passwords of a SecureKafka.
const (
	StorePassword = "store-Secret1"
	KeyPassword   = "key-Secret2"
	// UserPassword is that of the users admin, who may do anything, and guest, who may do nothing.
	UserPassword = "user Secret,=3"
)

// SecureKafka is a Kafka with ACLs and three more listeners. Its directory holds
// what keytool has made for clients: trust.jks, trust.p12 and ca.pem with the
// authority, and client.jks and client.p12 with a key that may do anything.
// Only client.jks has a KeyPassword.
type SecureKafka struct {
	*Kafka
	// SSL needs a client's certificate. SASLSSL offers PLAIN and both SCRAMs, and SASLPlaintext only PLAIN.
	SSL, SASLSSL, SASLPlaintext string
}

// StartSecureKafka is StartKafka for a SecureKafka.
func StartSecureKafka(ctx context.Context, dir string) (*SecureKafka, error) {
	if err := makeStores(ctx, dir); err != nil {
		return nil, err
	}
	ports, err := freePorts(3)
	if err != nil {
		return nil, err
	}
	k := &SecureKafka{SSL: address(ports[0]), SASLSSL: address(ports[1]), SASLPlaintext: address(ports[2])}
	const modules = "org.apache.kafka.common.security."
	users := fmt.Sprintf("%splain.PlainLoginModule required user_admin=%[2]q user_guest=%[2]q;", modules, UserPassword)
	k.Kafka, err = startKafka(ctx, dir, func(settings map[string]string) {
		listeners := fmt.Sprintf("%s,SSL://%s,SASL_SSL://%s,SASL_PLAINTEXT://%s", settings["listeners"], k.SSL, k.SASLSSL, k.SASLPlaintext)
		maps.Copy(settings, map[string]string{
			"listeners": listeners, "advertised.listeners": listeners,
			"listener.security.protocol.map": "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_SSL:SASL_SSL,SASL_PLAINTEXT:SASL_PLAINTEXT",

			"authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
			"super.users":           "User:ANONYMOUS;User:admin;User:CN=client",

			"ssl.keystore.location": filepath.Join(dir, "broker.p12"), "ssl.keystore.password": StorePassword,
			"ssl.truststore.location": filepath.Join(dir, "trust.jks"), "ssl.truststore.password": StorePassword,
			"listener.name.ssl.ssl.client.auth": "required",

			"sasl.enabled.mechanisms":                               "PLAIN",
			"listener.name.sasl_ssl.sasl.enabled.mechanisms":        "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
			"listener.name.sasl_plaintext.plain.sasl.jaas.config":   users,
			"listener.name.sasl_ssl.plain.sasl.jaas.config":         users,
			"listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config": modules + "scram.ScramLoginModule required;",
			"listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": modules + "scram.ScramLoginModule required;",
		})
	})
	if err != nil {
		return nil, err
	}
	for _, mechanism := range []kadm.ScramMechanism{kadm.ScramSha256, kadm.ScramSha512} {
		err := k.admin(func(admin *kadm.Client) error {
			altered, err := admin.AlterUserSCRAMs(ctx, nil, []kadm.UpsertSCRAM{{User: "admin", Mechanism: mechanism, Iterations: 4096, Password: UserPassword}})
			return errors.Join(err, altered.Error())
		})
		if err != nil {
			k.Kill()
			return nil, err
		}
	}
	return k, nil
}

// Allow creates ACLs, and returns once the broker has them.
func (k *SecureKafka) Allow(ctx context.Context, acls *kadm.ACLBuilder) error {
	return k.admin(func(admin *kadm.Client) error {
		if _, err := admin.CreateACLs(ctx, acls.AllowHosts("*")); err != nil {
			return err
		}
		return k.daemon.await(ctx, "the ACLs", func(ctx context.Context) error {
			found, err := admin.DescribeACLs(ctx, acls)
			if err == nil && slices.ContainsFunc(found, func(r kadm.DescribeACLsResult) bool { return len(r.Described) == 0 }) {
				return errors.New("the broker lacks some")
			}
			return err
		})
	})
}

func makeStores(ctx context.Context, dir string) error {
	keytool, err := jdkTool("keytool")
	if err != nil {
		return err
	}
	const (
		generate = "-genkeypair -keystore all.p12 -validity 2 "
		extract  = "-importkeystore -srckeystore all.p12 -srcstorepass " + StorePassword
		trust    = "-importcert -noprompt -alias ca -file ca.pem -keystore "
	)
	for _, args := range []string{
		generate + "-alias ca -keyalg RSA -dname CN=ca -ext bc:c",
		generate + "-alias broker -keyalg EC -dname CN=broker -signer ca -ext san=ip:" + loopback,
		generate + "-alias client -keyalg RSA -dname CN=client -signer ca",
		"-exportcert -rfc -keystore all.p12 -alias ca -file ca.pem",
		extract + " -srcalias broker -destkeystore broker.p12",
		extract + " -srcalias client -destkeystore client.p12",
		extract + " -srcalias client -destkeystore client.jks -deststoretype JKS -destkeypass " + KeyPassword,
		// Kafka's guide has the authority put in the key store too.
		trust + "client.p12", trust + "trust.p12", trust + "trust.jks -storetype JKS",
	} {
		cmd := exec.CommandContext(ctx, keytool, append(strings.Fields(args), "-storepass", StorePassword, "-J"+quickStart)...)
		cmd.Dir = dir
		if _, err := output(cmd); err != nil {
			return err
		}
	}
	return nil
}
