// Fails to open /absent/go on a goroutine.
package main

import "os"

//go:noinline
func inner() {
	os.Open("/absent/go") // LINE inner
}

func middle() {
	inner() // LINE middle
}

//go:noinline
func outer(done chan bool) {
	middle() // LINE outer
	done <- true
}

func main() {
	done := make(chan bool)
	go outer(done)
	<-done
}
