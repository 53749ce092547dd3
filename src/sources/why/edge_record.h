/* What the BPF program sends. */
#pragma once

#include <linux/types.h>

struct edge_record {
	__u64 function;
	__u64 return_address; /* 0 on entry */
	__u64 value;
};
