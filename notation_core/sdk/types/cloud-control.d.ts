// The types of helpers/cloud-control.ts.

declare module "@notation/aws/cloud-control" {
  import type * as core from "@notation/aws/core";

  /** notation-env.d.ts adds each type that the app names. After naming another, write it again. */
  export interface ResourceTypes {}

  type Part<Type extends keyof ResourceTypes, Name> = ResourceTypes[Type][Name & keyof ResourceTypes[Type]];

  type WithProperties<Properties> = {} extends Properties
    ? { properties?: core.Varying<Properties> }
    : { properties: core.Varying<Properties> };

  export type ResourceSettings<Type extends keyof ResourceTypes> = core.CommonSettings &
    WithProperties<Part<Type, "properties">> & {
      /** Keeps it, with its data, if the app drops it or is destroyed. */
      retain?: core.Varying<boolean> | undefined;
    };

  /** It has an output for each read-only property. One that AWS leaves out is null. */
  export type Resource<Type extends keyof ResourceTypes> = core.Construct<"aws/resource"> &
    Part<Type, "outputs"> & {
      /** The ID that the app gave it. */
      readonly id: core.OutputValue<string>;
      /** What Cloud Control knows it by, which is often its name or its ARN. */
      readonly identifier: core.OutputValue<string>;
    };

  /** A resource of any type that Cloud Control supports, with CloudFormation's properties. */
  export const resource: core.Factory &
    (<Type extends keyof ResourceTypes, const Id extends string>(
      type: Type,
      settings: ResourceSettings<NoInfer<Type>> & { id: core.ConstructId<Id> },
    ) => Resource<Type>);
}
