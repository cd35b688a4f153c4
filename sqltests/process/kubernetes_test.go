package process

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.yaml.in/yaml/v3"
)

// Each pod is a process with the example's arguments, and a directory for each of its mounts.
func TestStatefulSetsPodsShareItsJob(t *testing.T) {
	t.Parallel()
	const examples = "../../examples/kubernetes/"
	manifest, err := os.ReadFile(examples + "statefulset.yaml")
	require.NoError(t, err)
	script, err := os.ReadFile(examples + "job.sql")
	require.NoError(t, err)
	var set struct {
		Spec struct {
			Replicas int
			Template struct {
				Spec struct {
					Containers []struct {
						Args   []string
						Mounts []struct {
							Name string
							Path string `yaml:"mountPath"`
						} `yaml:"volumeMounts"`
					}
				}
			}
		}
	}
	require.NoError(t, yaml.Unmarshal(manifest, &set))
	container := set.Spec.Template.Spec.Containers[0]

	k, s := createShopTopics(t, startBroker(t).Addr()), newShop(seeded(t))
	k.produce(s.snapshot(shopPartitions, true))
	var pods []*Process
	for range set.Spec.Replicas {
		root, args := t.TempDir(), strings.Join(container.Args, "\n")
		for _, mount := range container.Mounts {
			dir := filepath.Join(root, mount.Name)
			require.NoError(t, os.Mkdir(dir, 0o700))
			require.Contains(t, args, mount.Path+"/")
			args = strings.Replace(args, mount.Path+"/", dir+"/", 1)
		}
		write(t, root, "job/job.sql", strings.ReplaceAll(string(script), "kafka:9092", k.addr))
		pods = append(pods, Start(t, root, strings.Split(args, "\n")...))
	}
	patiently(t, "all pods to join", func() bool {
		groups, _ := k.admin.DescribeGroups(t.Context(), "enrich") // There is no group at first.
		return groups["enrich"].State == "Stable" && len(groups["enrich"].Members) == len(pods)
	})
	var want []string
	for id := range shopPartitions {
		order := fmt.Appendf(nil, `{"order_id":%d,"customer_id":%[1]d,"order_time":"2025-01-01 00:00:00Z"}`, id)
		k.produce([]*kgo.Record{{Topic: "orders", Partition: int32(id), Value: order}})
		want = append(want, fmt.Sprintf(`{"order_id":%d,"tier":"first-%[1]d"}`, id))
	}
	patiently(t, "the orders to be committed", func() bool {
		offsets, _ := k.admin.FetchOffsets(t.Context(), "enrich")
		done := 0
		for _, o := range offsets["orders"] {
			done += int(o.At)
		}
		return done == shopPartitions
	})
	for _, pod := range pods {
		pod.Terminate()
	}
	sameLines(t, "enriched orders", want, k.committed())
}
