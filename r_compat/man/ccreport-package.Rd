\name{ccreport-package}
\alias{ccreport-package}
\alias{ccreport}
\alias{cc_available}
\docType{package}
\title{Population Risks from Case-Control Models, Validated and Reported}
\description{
Give \code{\link{cc_validate}} a fitted model and the \link[=designs]{design} of its sample, and give the result
to \code{\link{cc_report}}. The numbers come from the \code{ccreport} command, which must be of the same version
as this package. \code{cc_available} says whether it is there.
}
\usage{
cc_available()
}
\value{\code{TRUE} if the command is found, runs, and is of this version; otherwise \code{FALSE}.}
\section{Finding the command}{
It is taken from \code{options(ccreport.command = "/path/to/bin/ccreport")}, or else from \env{PATH}. After
upgrading it, run \command{ccreport install-r} in a shell to install the matching R package.
}
\section{Data}{
Each call copies the columns that it needs to a folder inside \code{\link{tempdir}()} that only you can read,
and removes the folder when it ends, also after an error or an interrupt. A result holds no individual's row.
}
\section{Conditions}{
Errors have the class \code{ccreport_error}, and one of: \code{ccreport_input_error}, when something that you
supplied cannot be used; or \code{ccreport_core_error}, when the command is missing, of another version, or fails.
A failed R check gives a warning of class \code{ccreport_disagreement}.
}
\examples{
cc_available()
}
\keyword{package}
