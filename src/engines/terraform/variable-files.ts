export const isVariableFile = (name: string): boolean => /\.tfvars(\.json)?$/.test(name);

/** Whether Terraform loads a file of a root folder without `-var-file`. */
export const isAutoLoaded = (name: string): boolean => /^(terraform|[^/]*\.auto)\.tfvars(\.json)?$/.test(name);
