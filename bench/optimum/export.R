# Writes real series and small tables from R's packages datasets and MASS to the folder given, each with its target last.
# Those under "tuned" guided the constants of the search. Those under "fresh" did not.
library(MASS)
save <- function(name, table) {
  folder <- file.path(commandArgs(TRUE)[1], group)
  dir.create(folder, showWarnings = FALSE, recursive = TRUE)
  write.csv(na.omit(table), file.path(folder, paste0(name, ".csv")), row.names = FALSE)
}
# A series with several values in a year has its time in years, under that name.
series <- function(name, values = get(name)) {
  seasonal <- frequency(values) %in% c(4, 12)
  save(name, setNames(data.frame(c(time(values)), c(values)), c(if (seasonal) "year" else "time", "y")))
}
table <- function(name, target, rows = get(name)) {
  numbers <- Filter(is.numeric, as.data.frame(rows))
  save(name, cbind(numbers[setdiff(names(numbers), target)], target = numbers[[target]]))
}

group <- "tuned"
for (name in c("AirPassengers", "co2", "nottem", "UKgas", "lynx", "USAccDeaths", "JohnsonJohnson", "ldeaths", "LakeHuron", "BJsales",
               "WWWusage", "Nile", "sunspot.year", "UKDriverDeaths", "uspop", "austres", "discoveries", "nhtemp", "lh", "airmiles")) series(name)
targets <- c(mtcars = "mpg", trees = "Volume", airquality = "Ozone", swiss = "Fertility", stackloss = "stack.loss", attitude = "rating",
             LifeCycleSavings = "sr", rock = "perm", USArrests = "Murder", UScrime = "y", mcycle = "accel", faithful = "eruptions", topo = "z")
for (name in names(targets)) table(name, targets[[name]])

group <- "fresh"
for (name in c("mdeaths", "freeny.y", "BJsales.lead")) series(name)
for (name in c("front", "rear", "PetrolPrice", "VanKilled")) series(name, Seatbelts[, name])
for (name in c("SMI", "FTSE")) series(name, ts(EuStockMarkets[1501:1800, name]))
series("sunspots", window(sunspots, 1950, 1975))
series("treering", window(treering, 1700))
series("beaver2", ts(beaver2$temp))
series("wind", ts(airquality$Wind))
targets <- c(CO2 = "uptake", Orange = "circumference", Theoph = "conc", cats = "Hwt", birthwt = "bwt", petrol = "Y", steam = "Press", wtloss = "Weight",
             whiteside = "Gas", Rubber = "loss", road = "deaths", Pima.tr = "glu", cement = "y", USJudgeRatings = "RTEN", gilgais = "c80", survey = "Height")
for (name in names(targets)) table(name, targets[[name]])
