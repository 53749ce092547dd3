/* Tells the user of parsers that have failed. */
#pragma once

/* Once for each path and @failure. */
void sandbox_report(const char *path, const char *failure);
