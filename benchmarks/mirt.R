# Print mirt's CPU seconds and log-likelihood for the 2D SRT model with standard errors.
# The argument is a CSV file of scores from 0 to 3, by person and item.
suppressMessages(library(mirt))
scores <- read.csv(commandArgs(TRUE)[1])
k <- ncol(scores)
model <- mirt.model(sprintf("A = 1-%d\nS = 1-%d\nCOV = A*S", k, k))
weights <- rep(list(cbind(0:3, c(1, 0, 0, 1))), k)
used <- system.time(
  fit <- mirt(scores, model, "gpcm", gpcm_mats = weights, SE = TRUE, verbose = FALSE)
)
cat(used[[1]] + used[[2]], logLik(fit))
