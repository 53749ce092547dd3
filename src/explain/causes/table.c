#include "table.h"

#include <errno.h>
#include <ttop/base/text.h>

#include "rules.h"

#define MAX_RULE_ERRORS 12
#define ERRORS(...) __VA_ARGS__

static const struct rule {
	cause_rule *find;
	short errors[MAX_RULE_ERRORS];
	const char *calls;
} rules[] = {
#define RULE(function, errors, calls) { function, { ERRORS errors }, calls },
#include "rules.def"
};

static bool covers(const struct rule *rule, const struct event *event, int error,
		   const struct evidence *evidence)
{
	if (rule->errors[0] == OF_KIND)
		return matches_any(event->type->kind, rule->calls);
	for (size_t i = 0; i < MAX_RULE_ERRORS && rule->errors[i]; i++)
		if (rule->errors[i] == (error ?: DEATH) ||
		    (rule->errors[i] == REMARKED && evidence->remark.text[0]) ||
		    (rule->errors[i] == NOT_ENTERED && error && evidence->skipped_entry))
			return matches_any(event->type->name, rule->calls);
	return false;
}

bool rules_cover(const struct event *event, const struct evidence *evidence)
{
	int error = event_errno(event);

	for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
		if (covers(&rules[i], event, error, evidence))
			return true;
	return false;
}

bool rules_apply(struct inquiry *inquiry)
{
	for (size_t i = 0; i < ARRAY_SIZE(rules); i++) {
		if (!covers(&rules[i], inquiry->event, inquiry->error, inquiry->evidence))
			continue;
		if (rules[i].find(inquiry)) {
			if (inquiry->caveat)
				say(inquiry, " (%s)", inquiry->caveat);
			return true;
		}
		buffer_clear(&inquiry->text);
		buffer_clear(&inquiry->holders);
		inquiry->at_call = false;
	}
	return false;
}
