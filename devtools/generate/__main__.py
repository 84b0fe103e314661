import sys

from devtools.generate import deploy, kinds_doc, metrics_doc, mixin_files, runbooks_page
from lab.helm import DEPLOY, HelmError
from lab.mixin import MixinError
from lab.programs import MissingProgramError

try:
    mixin_files.write()
    deploy.generate(DEPLOY)
    for page in (kinds_doc, metrics_doc, runbooks_page):
        page.PATH.write_text(page.render())
except (HelmError, MixinError, MissingProgramError, OSError) as error:
    sys.exit(str(error))
