package main

import (
	"fmt"
	"net"

	"github.com/spf13/cobra"

	"github.com/asofdb/asof/connector/kafka/broker"
	"github.com/asofdb/asof/sql/sqlerr"
)

func brokerCommand() *cobra.Command {
	var listen string
	cmd := &cobra.Command{
		Use:   "broker",
		Short: "Run a Kafka broker for development, with its topics in memory",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			address, err := brokerAddress(listen)
			if err != nil {
				return usageError{err}
			}
			b, err := broker.Start(broker.Config{Listen: address})
			if err != nil {
				return err
			}
			defer b.Close()
			fmt.Println("listening on", b.Addr())
			<-cmd.Context().Done()
			return nil
		},
	}
	cmd.Flags().StringVar(&listen, "listen", "127.0.0.1:9092", "serve Kafka on a loopback `HOST:PORT`; port 0 picks a free one")
	return cmd
}

// brokerAddress resolves an address, and refuses one that other machines could reach.
func brokerAddress(listen string) (string, error) {
	address, err := net.ResolveTCPAddr("tcp", listen)
	if err != nil {
		return "", sqlerr.New(sqlerr.InvalidParameterValue, "cannot listen on %q: %w", listen, err).
			Hint("Give a host and a port, such as 127.0.0.1:9092.")
	}
	if !address.IP.IsLoopback() {
		return "", sqlerr.New(sqlerr.FeatureNotSupported,
			"refusing to listen on %q: the broker has no authentication, so anyone who reached the port could read and write its topics", listen).
			Hint("Listen on 127.0.0.1. For other machines, run a real Kafka.")
	}
	return address.String(), nil
}
