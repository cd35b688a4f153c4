package main

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strconv"
	"strings"
)

// hardware describes this machine, leaving out what it will not tell.
func hardware() string {
	var processor string
	var memory int64
	if runtime.GOOS == "darwin" {
		processor = sysctl("machdep.cpu.brand_string")
		memory, _ = strconv.ParseInt(sysctl("hw.memsize"), 10, 64)
	} else {
		processor = procField("/proc/cpuinfo", `model name\s*: (.*)`)
		memory, _ = strconv.ParseInt(procField("/proc/meminfo", `MemTotal:\s*(\d+) kB`), 10, 64)
		memory <<= 10
	}
	parts := []string{fmt.Sprintf("%d cores", runtime.NumCPU())}
	if processor != "" {
		parts[0] += " of " + processor
	}
	if memory > 0 {
		parts = append(parts, fmt.Sprintf("%.0f GiB", float64(memory)/(1<<30)))
	}
	return strings.Join(append(parts, runtime.GOOS+"/"+runtime.GOARCH), ", ")
}

func sysctl(name string) string {
	value, _ := exec.Command("sysctl", "-n", name).Output()
	return strings.TrimSpace(string(value))
}

func procField(path, pattern string) string {
	text, _ := os.ReadFile(path)
	if match := regexp.MustCompile(pattern).FindSubmatch(text); match != nil {
		return string(match[1])
	}
	return ""
}
