\name{cc_population_risk}
\alias{cc_population_risk}
\alias{cc_save_model}
\title{Population Risks from a Model of a Sample}
\description{
\code{\link{predict}} on a case-control fit gives the chance of being a case in the sample.
\code{cc_population_risk} gives the risk in the population. \code{cc_save_model} writes the corrected model as a
file for the \code{ccreport} command and Python.
}
\usage{
cc_population_risk(x, design, ..., data = NULL, newdata = NULL, offset = TRUE,
  years = NULL, to_age = NULL)

cc_save_model(x, file, design, ..., data = NULL)
}
\arguments{
\item{x, design, \dots, data}{A fit or a formula, and how its sample was drawn, as in \code{\link{cc_validate}}.
Or a \link[=cc_published]{finished model}, with none of the others.}
\item{newdata}{The people to give risks to. By default the model's own, including any that it dropped.}
\item{offset}{\code{FALSE} leaves out the formula's offset.}
\item{years, to_age}{For a model with rates by age: the risk over so many years, or until this birthday.}
\item{file}{A path that ends in \file{.json}.}
}
\details{
A saved model must work without R. So it is written only if the command's own reading of the formula gives the
very matrix that R built. Functions of your own, ordered factors and other contrasts than treatment contrasts
do not.
}
\value{
\code{cc_population_risk} gives a data frame with a row for each of the data's: \code{risk}, its 95\% limits
\code{lower} and \code{upper}, whether a value is \code{outside_range} of those fitted, and a \code{note} that says
which, or why a risk is missing. Its attribute \code{notes} holds any cautions about the model.
}
\examples{
if (cc_available()) withAutoprint({
  fit <- glm(cbind(ncases, ncontrols) ~ agegp + alcgp, binomial, esoph)
  people <- data.frame(agegp = "55-64", alcgp = c("0-39g/day", "120+"))
  cc_population_risk(fit, case_control(prevalence = 0.003), newdata = people)
})
}
