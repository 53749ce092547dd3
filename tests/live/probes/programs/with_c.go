// Makes the system's linker put C code before Go's.
package main

// static int one(void) { return 1; }
import "C"

var one = C.one()
