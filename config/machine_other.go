//go:build !linux && !darwin

package config

func machineMemory() int64 { return 0 }

func containerMemory() int64 { return 0 }
