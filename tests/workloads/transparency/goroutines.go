// Goroutines that fail calls while their stacks grow and move.
package main

import (
	"fmt"
	"os"
)

func descend(depth int) int {
	if _, err := os.Stat("absent"); err == nil || depth == 0 {
		return 0
	}
	return depth + descend(depth-1)
}

func main() {
	sums := make(chan int)
	for i := 0; i < 4; i++ {
		go func() { sums <- descend(100) }()
	}
	fmt.Println(<-sums, <-sums, <-sums, <-sums)
}
