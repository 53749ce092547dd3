/* Puts failures and deaths into sentences. Each adds a finding with the numbers of @model. */
#pragma once

#include <ttop/explain/findings.h>

#include "incident.h"

/* For a process that goes on. */
void word_suspect(struct finding_list *list, const struct finding *model,
		  const struct suspect *suspect);
void word_incident(struct finding_list *list, const struct finding *model,
		   const struct incident *incident);
