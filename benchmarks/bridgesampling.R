# Run by evidence.py: both methods of R's bridgesampling on each set of draws in a folder.
suppressMessages(library(bridgesampling))
arguments <- commandArgs(trailingOnly = TRUE)
folder <- arguments[1]
read <- function(name) drop(as.matrix(read.table(file.path(folder, name))))
d <- sapply(list.files(folder, "^[a-z]+$"), read, simplify = FALSE)

# Each has the log posterior, and the bounds from which the package makes its transforms.
models <- list(
  beta_binomial = list(lower = 0, upper = 1, f = function(p) {
    dbeta(p, 2, 3, log = TRUE) + dbinom(d$y, 20, p, log = TRUE)
  }),
  dirichlet_multinomial = list(lower = 0, upper = 1, f = function(v) {  # by stick breaking
    p <- c(v, 1) * cumprod(c(1, 1 - v))
    rest <- sum(d$a) - cumsum(d$a)
    sum(dbeta(v, d$a[1:4], rest[1:4], log = TRUE)) + dmultinom(d$y, prob = p, log = TRUE)
  }),
  bounded = list(lower = 0, upper = 2, f = function(mu) dnorm(d$y, mu, 0.5, log = TRUE) - log(2)),
  skewed = list(lower = 0, upper = Inf, f = function(rate) {
    sum(dgamma(rate, d$shape, log = TRUE) + dpois(d$y, rate, log = TRUE))
  }),
  regression = list(lower = c(0, -Inf), upper = Inf, f = function(p) {
    dgamma(1 / p[1], 3, 2, log = TRUE) - 2 * log(p[1]) +
      sum(dnorm(c(p[-1], d$y - d$x %*% p[-1]), 0, sqrt(p[1]), log = TRUE))
  }),
  latent = list(lower = c(0, -Inf), upper = Inf, f = function(p) {
    log(2) + dnorm(p[1], 0, 2, log = TRUE) +
      sum(dnorm(p[-1], 0, p[1], log = TRUE) + dnorm(d$y, p[-1], log = TRUE))
  })
)
model <- models[[arguments[2]]]
size <- as.integer(arguments[3])
labels <- paste0("p", seq_len(size))
by_parameter <- function(v) setNames(v[pmin(seq_len(size), length(v))], labels)

set.seed(1)
for (file in list.files(folder, "bin$", full.names = TRUE)) {
  values <- matrix(readBin(file, "double", file.size(file) / 8), ncol = size, byrow = TRUE)
  colnames(values) <- labels
  chains <- split(seq_len(nrow(values)), rep(1:4, each = nrow(values) / 4))
  draws <- coda::mcmc.list(lapply(chains, function(k) coda::mcmc(values[k, , drop = FALSE])))
  for (method in c("normal", "warp3")) {
    seconds <- system.time(result <- bridge_sampler(
      draws, log_posterior = function(p, data) model$f(p), data = NULL, method = method,
      lb = by_parameter(model$lower), ub = by_parameter(model$upper), silent = TRUE
    ))[["elapsed"]]
    cat(paste("R", method), format(result$logml, digits = 15), paste0(seconds, "\n"), sep = ",")
  }
}
