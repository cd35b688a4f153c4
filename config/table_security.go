package config

// The settings of TLS. A path is empty if it is not set.
var (
	TLSCertificate = define(text(4096), "", setting{
		name: "tls.certificate", reach: process,
		description: "A PEM file with the server's certificate and its chain. It turns TLS on.",
	})
	TLSKey = define(text(4096), "", setting{
		name: "tls.key", reach: process,
		description: "A PEM file with the key of the certificate.",
	})
	TLSRequired = define(boolean(), true, setting{
		name: "tls.required", reach: process,
		description: "Whether a server that has a certificate refuses SQL connections without TLS.",
	})
)

// HTTPHosts is a list with commas, or empty.
var HTTPHosts = define(text(4096), "", setting{
	name: "http.allowed-hosts", reach: process,
	description: "More names, with commas between them, by which the console and the metrics may be asked for.",
})

// psql's \password asks for this.
var _ = define(only("scram-sha-256"), "scram-sha-256", setting{
	name: "password_encryption", reach: client,
	description: "How passwords are stored.",
})

// ShapesJobs reports whether a key is that of a setting of jobs and queries, and
// not only of how a connection talks to its client.
func ShapesJobs(key string) bool {
	row := find(key)
	return row != nil && (row.reach == job || row.reach == newJob)
}
