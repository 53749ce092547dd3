// Prints the address of inner, fails an open there, and recurses until its stacks have moved.
package main

import (
	"runtime"
	"syscall"
	"unsafe"
)

//go:noinline
func inner() {
	syscall.Open("/absent/go", 0, 0) // LINE inner
}

func middle() {
	inner() // LINE middle
}

//go:noinline
func outer(done chan int) {
	middle() // LINE outer
	done <- 0
}

//go:noinline
func descend(depth int) int {
	var room [256]int
	if depth == 0 {
		runtime.GC()
		return 0
	}
	room[depth] = 1
	runtime.Gosched()
	return descend(depth-1) + room[depth]
}

func main() {
	code, done := inner, make(chan int)
	println("inner is at", **(**uintptr)(unsafe.Pointer(&code)))
	go outer(done)
	<-done
	for i := 0; i < 3; i++ {
		go func() { done <- descend(19) }()
	}
	println("sum", <-done+<-done+<-done)
}
