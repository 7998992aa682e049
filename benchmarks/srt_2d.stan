// srt_2d with the package's default priors, and two standard normal parameters per person.
data {
  int N, P, K;
  array[N] int person, item, score;
}
transformed data {
  vector[N] c1 = to_vector(score), c2;
  matrix[K, 3] count = rep_matrix(0, K, 3);
  for (n in 1:N) {
    c2[n] = score[n] == 0 || score[n] == 3;
    if (score[n] > 0) count[item[n], score[n]] += 1;
  }
}
parameters {
  vector[2] log_mean;
  vector<lower=0>[2] log_sd;
  vector[K] z_ability, z_speed;
  matrix[K, 3] intercept;
  real<lower=-1, upper=1> rho;
  vector[P] z1, z2;
}
transformed parameters {
  vector[K] ability_slope = exp(log_mean[1] + log_sd[1] * z_ability);
  vector[K] speed_slope = exp(log_mean[2] + log_sd[2] * z_speed);
}
model {
  vector[N] a = ability_slope[item] .* z1[person];
  vector[N] v = speed_slope[item] .* (rho * z1 + sqrt(1 - rho^2) * z2)[person];
  vector[N] ea = exp(a), ev = exp(v);
  matrix[K, 3] eb = exp(intercept);
  log_mean ~ normal(-0.5, 1);
  log_sd ~ lognormal(-1.05, 0.5);
  z_ability ~ std_normal();
  z_speed ~ std_normal();
  to_vector(intercept) ~ normal(0, 3);
  z1 ~ std_normal();
  z2 ~ std_normal();
  target += dot_product(c1, a) + dot_product(c2, v) + sum(count .* intercept);
  target += -sum(log(ev + ea .* (eb[item, 1] + ea .* (eb[item, 2] + ea .* ev .* eb[item, 3]))));
}
