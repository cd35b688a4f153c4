package peers

import "syscall"

// dieWithParent keeps a peer from outliving a test that panics or is killed.
func dieWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGKILL }
