package kafka

import (
	"context"
	"errors"
	"strconv"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// brokerDefault leaves the number of partitions or replicas to the cluster.
const brokerDefault = -1

// ensureTopic creates a topic unless it exists, and waits until it is listed.
func (c *cluster) ensureTopic(ctx context.Context, topic string, partitions int32, configs map[string]string) error {
	return c.retry(ctx, c.patience, func(ctx context.Context) error {
		if ok, err := c.exists(ctx, topic); ok || err != nil {
			return err
		}
		values := map[string]*string{}
		for name, value := range configs {
			values[name] = &value
		}
		_, err := kadm.NewClient(c.client).CreateTopic(ctx, partitions, brokerDefault, values, topic)
		if err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
			return about("creating topic "+strconv.Quote(topic), err)
		}
		if ok, err := c.exists(ctx, topic); ok || err != nil {
			return err
		}
		return about("topic "+strconv.Quote(topic), kerr.UnknownTopicOrPartition)
	})
}

func (c *cluster) exists(ctx context.Context, topic string) (bool, error) {
	l, err := c.describe(ctx, topic)
	return len(l[topic].leaders) > 0, err
}

// maxMessageBytes returns the size of the largest batch that a topic takes, or 0
// if the cluster will not say.
func (c *cluster) maxMessageBytes(ctx context.Context, topic string) (limit int64, err error) {
	const name = "max.message.bytes"
	err = c.retry(ctx, c.patience, func(ctx context.Context) error {
		req := kmsg.NewPtrDescribeConfigsRequest()
		req.Resources = []kmsg.DescribeConfigsRequestResource{{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic, ConfigNames: []string{name}}}
		resp, err := req.RequestWith(ctx, c.client)
		if err != nil {
			return err
		}
		for _, resource := range resp.Resources {
			if err := kerr.ErrorForCode(resource.ErrorCode); kerr.IsRetriable(err) {
				return about("topic "+strconv.Quote(topic), err)
			}
			for _, config := range resource.Configs {
				if config.Name == name && config.Value != nil {
					limit, _ = strconv.ParseInt(*config.Value, 10, 64)
				}
			}
		}
		return nil
	})
	return limit, err
}
