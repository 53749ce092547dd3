# Copies ttop.1.in, with the keys of ui/actions.def in place of the line @KEYS@.
# Usage: awk -v version=VERSION -f keys.awk actions.def ttop.1.in
function roff(text) {
	gsub(/\\\\/, "\\e", text)
	gsub(/-/, "\\-", text)
	return text
}

FNR == NR && /^SECTION/ {
	split($0, quoted, "\"")
	keys = keys ".SS " quoted[2] "\n"
}

FNR == NR && /^ACTION/ {
	split($0, quoted, "\"")
	gsub(/ /, ", ", quoted[2])
	keys = keys ".TP\n.B " roff(quoted[2]) "\n" roff(quoted[6]) ".\n"
}

FNR == NR { next }

$0 == "@KEYS@" {
	printf "%s", keys
	next
}

{
	gsub(/@VERSION@/, version)
	print
}
