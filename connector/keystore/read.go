package keystore

import (
	"bytes"
	"crypto"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"regexp"
	"strings"

	jks "github.com/pavlo-v-chernykh/keystore-go/v4"
	"github.com/youmark/pkcs8"
	"software.sslmate.com/src/go-pkcs12"
)

func (c *contents) addCertificate(der []byte) error {
	certificate, err := x509.ParseCertificate(der)
	if err == nil {
		c.certificates = append(c.certificates, certificate)
	}
	return err
}

// readJKS, like Java, does not check the store's digest if there is no password.
// Without withKeys it takes what Java would trust: no issuer of a key's certificate.
func readJKS(data []byte, password string, withKeys bool, keyPassword string) (c contents, err error) {
	store := jks.New(jks.WithOrderedAliases(), jks.WithCaseExactAliases())
	if err := store.Load(bytes.NewReader(data), latin1(password)); err != nil && !isDigestError(err) {
		return c, fmt.Errorf("it is damaged: %w", err)
	} else if err != nil && password != "" {
		return c, errStorePassword
	}
	for _, alias := range store.Aliases() {
		chain, _ := store.GetPrivateKeyEntryCertificateChain(alias)
		if trusted, err := store.GetTrustedCertificateEntry(alias); err == nil {
			chain = []jks.Certificate{trusted.Certificate}
		} else if withKeys {
			entry, err := store.GetPrivateKeyEntry(alias, latin1(keyPassword))
			if isDigestError(err) {
				return c, errKeyPassword
			} else if err != nil {
				return c, err
			}
			key, err := x509.ParsePKCS8PrivateKey(entry.PrivateKey)
			if err != nil {
				return c, err
			}
			c.keys = append(c.keys, key)
		} else {
			chain = chain[:min(len(chain), 1)]
		}
		for _, certificate := range chain {
			if err := c.addCertificate(certificate.Content); err != nil {
				return c, fmt.Errorf("entry %q: %w", alias, err)
			}
		}
	}
	return c, nil
}

// isDigestError goes by the text, since the library has no value for this error.
func isDigestError(err error) bool {
	return err != nil && strings.HasSuffix(err.Error(), "invalid digest")
}

// latin1 encodes a password for the JKS library, which widens each byte to a Java char.
func latin1(password string) []byte {
	encoded := make([]byte, 0, len(password))
	for _, r := range password {
		encoded = append(encoded, byte(r))
	}
	return encoded
}

func readPKCS12(data []byte, password string) (c contents, err error) {
	if c.certificates, err = pkcs12.DecodeTrustStore(data, password); err == nil {
		return c, nil
	}
	key, first, others, err := pkcs12.DecodeChain(data, password)
	switch {
	case errors.Is(err, pkcs12.ErrIncorrectPassword):
		return c, errStorePassword
	case err != nil:
		return c, fmt.Errorf("it must be PKCS12 with one key and its certificates, or with certificates that keytool has marked as trusted (%w)", err)
	}
	return contents{append([]*x509.Certificate{first}, others...), []crypto.PrivateKey{key}}, nil
}

// pemBlock is looser than encoding/pem, because an option often has a block
// indented, or all on one line.
var (
	pemBlock   = regexp.MustCompile(`(?s)-----BEGIN ([A-Z0-9 ]+)-----(.*?)-----END [A-Z0-9 ]+-----`)
	pemSpacing = regexp.MustCompile(`\\[nr]|[\s\\]`)
)

func readPEM(data []byte, withKeys bool, keyPassword string) (c contents, err error) {
	blocks := pemBlock.FindAllSubmatch(data, -1)
	if len(blocks) != bytes.Count(data, []byte("-----BEGIN ")) {
		return c, errors.New("a PEM block in it has no end")
	}
	for _, match := range blocks {
		block := pem.Block{Type: string(match[1])}
		isKey := strings.HasSuffix(block.Type, "PRIVATE KEY")
		if block.Type != "CERTIFICATE" && (!isKey || !withKeys) {
			continue
		}
		if bytes.Contains(match[2], []byte("Proc-Type:")) {
			return c, errors.New("its key has OpenSSL's old encryption; convert it with openssl pkcs8 -topk8")
		}
		if block.Bytes, err = base64.StdEncoding.AppendDecode(nil, pemSpacing.ReplaceAll(match[2], nil)); err != nil {
			return c, fmt.Errorf("its %s block is not base64", block.Type)
		}
		if isKey {
			var key crypto.PrivateKey
			key, err = parseKey(block, keyPassword)
			c.keys = append(c.keys, key)
		} else {
			err = c.addCertificate(block.Bytes)
		}
		if err != nil {
			return c, err
		}
	}
	return c, nil
}

func parseKey(block pem.Block, password string) (crypto.PrivateKey, error) {
	switch block.Type {
	case "RSA PRIVATE KEY":
		return x509.ParsePKCS1PrivateKey(block.Bytes)
	case "EC PRIVATE KEY":
		return x509.ParseECPrivateKey(block.Bytes)
	case "ENCRYPTED PRIVATE KEY":
		return decryptKey(block.Bytes, password)
	}
	return x509.ParsePKCS8PrivateKey(block.Bytes)
}

func decryptKey(der []byte, password string) (key crypto.PrivateKey, err error) {
	// The library passes lengths from the input to crypto/cipher unchecked.
	defer func() {
		if recover() != nil {
			err = errors.New("its encrypted key is damaged")
		}
	}()
	key, _, err = pkcs8.ParsePrivateKey(der, []byte(password))
	switch {
	case err == nil:
		return key, nil
	case password == "" || strings.Contains(err.Error(), "incorrect password"):
		return nil, errKeyPassword
	}
	return nil, fmt.Errorf("its key cannot be decrypted (%w); convert it with openssl pkcs8 -topk8 -v2 aes-256-cbc", err)
}
