package peers

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// Chromium is a headless browser with one page, driven by the DevTools protocol
// over a pair of pipes. It resolves no name, and so reaches only 127.0.0.1.
type Chromium struct {
	// Events has what the page has reported during the calls so far.
	Events []BrowserEvent

	cmd      *exec.Cmd
	to, from *os.File
	replies  *bufio.Reader
	session  string
	lastID   int
}

// BrowserEvent is a message that answers no call.
type BrowserEvent struct {
	Method string
	Params json.RawMessage
}

const browserPatience = 2 * time.Minute

// StartChromium runs the program that ASOF_CHROMIUM names, or chromium, with its profile in an empty directory.
func StartChromium(dir string) (_ *Chromium, err error) {
	path, err := exec.LookPath(cmp.Or(os.Getenv("ASOF_CHROMIUM"), "chromium"))
	if err != nil {
		return nil, fmt.Errorf("install Chromium, or set ASOF_CHROMIUM: %w", err)
	}
	c := &Chromium{cmd: exec.Command(path, "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
		"--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-proxy-server", "--hide-scrollbars",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--remote-debugging-pipe", "--user-data-dir="+dir)}
	if os.Geteuid() == 0 {
		c.cmd.Args = append(c.cmd.Args, "--no-sandbox") // It does not start as root without.
	}
	commands, to, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer commands.Close()
	from, replies, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, to.Close())
	}
	c.to, c.from, c.replies = to, from, bufio.NewReader(from)
	c.cmd.ExtraFiles, c.cmd.SysProcAttr = []*os.File{commands, replies}, &syscall.SysProcAttr{Setpgid: true}
	err = c.cmd.Start()
	replies.Close()
	if err != nil {
		return nil, errors.Join(err, to.Close(), from.Close())
	}
	var page struct{ TargetID, SessionID string }
	if err = c.Call("Target.createTarget", map[string]any{"url": "about:blank"}, &page); err == nil {
		err = c.Call("Target.attachToTarget", map[string]any{"targetId": page.TargetID, "flatten": true}, &page)
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	c.session = page.SessionID
	return c, nil
}

// Call runs a method on the page, and decodes its result unless that is nil.
func (c *Chromium) Call(method string, params map[string]any, result any) error {
	c.lastID++
	request, err := json.Marshal(struct {
		ID      int            `json:"id"`
		Method  string         `json:"method"`
		Params  map[string]any `json:"params,omitempty"`
		Session string         `json:"sessionId,omitempty"`
	}{c.lastID, method, params, c.session})
	if err == nil {
		_, err = c.to.Write(append(request, 0))
	}
	err = errors.Join(err, c.from.SetReadDeadline(time.Now().Add(browserPatience)))
	for err == nil {
		var reply struct {
			BrowserEvent
			ID            int
			Result, Error json.RawMessage
		}
		var data []byte
		if data, err = c.replies.ReadBytes(0); err == nil {
			err = json.Unmarshal(data[:len(data)-1], &reply)
		}
		switch {
		case err != nil:
		case reply.ID != c.lastID:
			c.Events = append(c.Events, reply.BrowserEvent)
		case reply.Error != nil:
			err = errors.New(string(reply.Error))
		case result == nil:
			return nil
		default:
			return json.Unmarshal(reply.Result, result)
		}
	}
	return fmt.Errorf("%s in Chromium: %w", method, err)
}

// Close ends the browser and the processes that it has started.
func (c *Chromium) Close() {
	_ = syscall.Kill(-c.cmd.Process.Pid, syscall.SIGKILL) // The group is the browser's own, and may be gone.
	_ = c.cmd.Wait()
	c.to.Close()
	c.from.Close()
}
