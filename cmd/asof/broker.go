package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/asofdb/asof/connector/kafka/broker"
)

func brokerCommand() *cobra.Command {
	var cfg broker.Config
	cmd := &cobra.Command{
		Use:   "broker",
		Short: "Run a Kafka broker for development, with its topics in memory",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			b, err := broker.Start(cfg)
			if err != nil {
				return err
			}
			defer b.Close()
			fmt.Println("listening on", b.Addr())
			<-cmd.Context().Done()
			return nil
		},
	}
	cmd.Flags().StringVar(&cfg.Listen, "listen", "127.0.0.1:9092", "serve Kafka on `HOST:PORT`; port 0 picks a free one")
	return cmd
}
