\name{cc_report}
\alias{cc_report}
\title{Write a Validation Report}
\description{Writes a result as a PDF, a self-contained HTML page, JSON, or a CSV file of the long table.}
\usage{
cc_report(result, file, title = NULL, paper = NULL, logo = NULL,
          templates = NULL)
}
\arguments{
\item{result}{What \code{\link{cc_validate}} returned.}
\item{file}{One or more paths. Each suffix picks its format: \file{.pdf}, \file{.html}, \file{.json} or \file{.csv}.}
\item{title}{The report's title.}
\item{paper}{\code{"letter"} (the default) or \code{"a4"}.}
\item{logo}{The path of a PNG or JPEG image for the first page.}
\item{templates}{A folder of templates that replace the report's own, by name.}
}
\value{\code{file}, invisibly.}
\examples{
if (cc_available()) {
  fit <- glm(cbind(ncases, ncontrols) ~ agegp + alcgp, binomial, esoph)
  result <- cc_validate(fit, case_control(), statistics = "auc", r_check = FALSE)
  cc_report(result, file.path(tempdir(), "esoph.html"), title = "Oesophageal cancer")
}
}
