"""Why a model answers as it does: reasons, partial dependence, a surrogate tree and the learning curve."""
