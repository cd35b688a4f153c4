package main

import (
	"net"

	"github.com/spf13/cobra"

	"github.com/asofdb/asof/cmd/asof/internal/server"
)

// addressFlags are --listen and --http.
type addressFlags struct{ listen, http string }

func (f *addressFlags) register(cmd *cobra.Command, aboutListen string) {
	cmd.Flags().StringVar(&f.listen, "listen", "127.0.0.1:5454", aboutListen)
	cmd.Flags().StringVar(&f.http, "http", "127.0.0.1:5455",
		"serve the console and the metrics on `HOST:PORT`, or off; if the default is taken, on a free port")
}

// resolve keeps a second server on the machine from failing over an HTTP port that nobody has asked for.
func (f *addressFlags) resolve(cmd *cobra.Command) server.Addresses {
	a := server.Addresses{SQL: server.Address{Listen: f.listen}, HTTP: server.Address{Listen: f.http, AnyPort: !cmd.Flags().Changed("http")}}
	if _, port, _ := net.SplitHostPort(f.listen); port == "0" && a.HTTP.AnyPort {
		a.HTTP.Listen = server.FreePort
	} else if f.http == "off" {
		a.HTTP.Listen = ""
	}
	return a
}
