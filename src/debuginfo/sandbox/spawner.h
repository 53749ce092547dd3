/*
 * The spawner is ttop's own program, started afresh so that it holds nothing of ttop's. It forks a
 * parser for each socket that it is sent, which is far cheaper than an exec, and kills the parser
 * once ttop has closed the other end. It parses nothing.
 */
#pragma once

#define SPAWNER_NAME "ttop-spawner"
#define PARSER_NAME "ttop-parser"

/* Serves the socket on standard input, and ends with all parsers when that is closed. */
_Noreturn void spawner_run(void);
