"""From a result to its report, with the extra work that only a report needs."""
