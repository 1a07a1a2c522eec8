package collectors_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/proflib/proflib/exporters/otel"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// selfSigned makes one certificate that serves as authority, server and client, in a PEM file with its key.
func selfSigned(t *testing.T) (path string, server *tls.Config) {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{
		NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: true, BasicConstraintsValid: true,
	}
	text := append(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: must(x509.CreateCertificate(rand.Reader, template, template, public, private))}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(private))})...)
	path = filepath.Join(t.TempDir(), "test.pem")
	if err := os.WriteFile(path, text, 0o600); err != nil {
		t.Fatal(err)
	}
	server = &tls.Config{
		Certificates: []tls.Certificate{must(tls.X509KeyPair(text, text))}, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: x509.NewCertPool(),
	}
	server.ClientCAs.AppendCertsFromPEM(text)
	return path, server
}

func TestMutualTLS(t *testing.T) {
	eachProtocol(t, func(t *testing.T, protocol string) {
		path, security := selfSigned(t)
		for _, name := range []string{"CERTIFICATE", "CLIENT_CERTIFICATE", "CLIENT_KEY"} {
			t.Setenv("OTEL_EXPORTER_OTLP_"+name, path)
		}
		for _, scheme := range []string{"https://", ""} {
			c := start(t, protocol, security, accept)
			c.mustTakeAll(t, scheme+c.address)
		}
		plain := start(t, protocol, nil, accept)
		plain.mustTakeAll(t, "http://"+plain.address)
	})
}

func TestUnknownAuthorityIsRefused(t *testing.T) {
	eachProtocol(t, func(t *testing.T, protocol string) {
		t.Setenv("OTEL_EXPORTER_OTLP_TIMEOUT", "2000")
		_, security := selfSigned(t)
		c := start(t, protocol, security, accept)
		result, message := send(t.Context(), t, otel.Options{Endpoint: "https://" + c.address})
		if result.Undelivered != total || !strings.Contains(message, "certificate") {
			t.Errorf("%v; %s", result, message)
		}
	})
}
