# Writes classes.rds, with the classes that haven and base R give to columns.
x <- data.frame(id = 1:2)
x$Y <- matrix(c(1, 0, 0, 1), 2)
x$RT1 <- as.difftime(c(0.5, 1.5), units = "mins")
x$RT2 <- structure(c(4, 77), na_values = 77, class = c("haven_labelled_spss", "haven_labelled"))
x$group <- structure(c(2, 1), labels = c(a = 1, b = 2), class = "haven_labelled")
saveRDS(x, "classes.rds")
