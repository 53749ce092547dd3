/* The findings, one under the other. */
#pragma once

#include "ui/view.h"

extern const struct view_class findings_view;
