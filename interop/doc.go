// Package interop tests the asof binary against real Apache Kafka, Postgres,
// Debezium, psql and Flink. The tests have the build tag interop, and
// ASOF_FULL=1 adds the long ones. Run them with make interop.
package interop
