#include "trace/trace-hw_coresight.h"
