# Copies ttop.1.in, with the keys of ui/actions.def in place of the line @KEYS@.
# Usage: awk -v version=VERSION -f keys.awk sources.def actions.def ttop.1.in
function roff(text) {
	gsub(/\\\\/, "\\e", text)
	gsub(/-/, "\\-", text)
	return text
}

FILENAME ~ /\.def$/ && /^SOURCE/ {
	split($0, quoted, "\"")
	pane_keys = pane_keys (pane_keys == "" ? "" : " ") quoted[4]
}

FILENAME ~ /\.def$/ && /^SECTION/ {
	split($0, quoted, "\"")
	keys = keys ".SS " quoted[2] "\n"
}

FILENAME ~ /\.def$/ && /^ACTION/ {
	sub(/PANE_KEYS/, "\"" pane_keys " 0\"")
	split($0, quoted, "\"")
	gsub(/ /, ", ", quoted[2])
	keys = keys ".TP\n.B " roff(quoted[2]) "\n" roff(quoted[6]) ".\n"
}

FILENAME ~ /\.def$/ { next }

$0 == "@KEYS@" {
	printf "%s", keys
	next
}

{
	gsub(/@VERSION@/, version)
	print
}
