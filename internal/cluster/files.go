package cluster

import (
	"fmt"
	"os"
)

// CanAllRead refuses a pipe or a device among the names of some files, since only one rank would get its bytes, and the others might wait for ever.
func (g *Group) CanAllRead(names ...string) error {
	for i := 0; i < len(names) && g != nil; i++ {
		if info, err := os.Stat(names[i]); err == nil && !info.Mode().IsRegular() && !info.IsDir() {
			return fmt.Errorf("%s is a pipe or a device, which %d ranks cannot all read: save its content in a file that every rank can see", names[i], g.Size())
		}
	}
	return nil
}
