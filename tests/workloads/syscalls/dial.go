// dial ADDRESS: connects from a goroutine.
package main

import (
	"net"
	"os"
)

func dialPeer(done chan error) {
	_, err := net.Dial("tcp", os.Args[1])
	done <- err
}

func main() {
	done := make(chan error)
	go dialPeer(done)
	<-done
}
